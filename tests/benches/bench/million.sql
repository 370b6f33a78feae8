-- Grows a store of 100,000 one-sentence notes to 1,000,000. Each new note is two of those sentences,
-- with the project, tags and date of the first, the postings of both, and the sum of their vectors.
SET work_mem = '1GB'; SET maintenance_work_mem = '4GB'; SET temp_buffers = '512MB'; SET jit = off;
BEGIN;

CREATE TEMPORARY TABLE sentences AS
SELECT row_number() OVER (ORDER BY id) - 1 AS place, id, content, embedding, terms, frequencies, length
FROM notes JOIN passages ON passages.note = id AND start_byte = 0
JOIN (SELECT note, array_agg(term) AS terms, array_agg(frequency) AS frequencies, max(length) AS length
      FROM postings WHERE term <> '' AND NOT term ^@ '#' GROUP BY note) words ON words.note = id;

-- An id has ten uniform digits of 32, as the server's own have.
CREATE TEMPORARY TABLE pairs AS
SELECT 'm' || translate(left(encode(sha256(convert_to(a.id || b.id, 'UTF8')), 'base64'), 10),
                        'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/',
                        repeat('0123456789abcdefghjkmnpqrstvwxyz', 2)) AS id,
       a.id AS first, a.content || ' ' || b.content AS content,
       l2_normalize(a.embedding + b.embedding) AS embedding, a.length + b.length AS length,
       a.terms || b.terms AS terms, a.frequencies || b.frequencies AS frequencies
FROM sentences a CROSS JOIN generate_series(1, 9) round
JOIN sentences b ON b.place = (a.place + round * 4999) % (SELECT count(*) FROM sentences);

-- The largest indexes, and the foreign key of the postings, are built once, at the end.
CREATE TEMPORARY TABLE rebuilds AS
SELECT format('ALTER TABLE postings DROP CONSTRAINT %I', conname) AS undo,
       'ALTER TABLE postings ADD ' || pg_get_constraintdef(oid) AS redo
FROM pg_constraint WHERE conrelid = 'postings'::regclass AND conparentid = 0 AND contype IN ('p', 'f')
UNION ALL
SELECT 'DROP INDEX ' || name, replace(pg_get_indexdef(name::regclass), ' ON ONLY ', ' ON ')
FROM unnest('{postings_by_note, passages_of_model_1}'::text[]) name;
SELECT undo FROM rebuilds \gexec

INSERT INTO notes
SELECT copy.* FROM pairs p JOIN notes n ON n.id = first,
LATERAL jsonb_populate_record(n, jsonb_build_object('id', p.id, 'digest', p.id, 'content', p.content,
    'bytes', octet_length(p.content), 'created_at', clock_timestamp())) copy;
INSERT INTO postings (tenant, term, note, revision, frequency, length)
SELECT tenant, term, p.id, 1, frequency, p.length FROM pairs p JOIN notes n ON n.id = first,
LATERAL (SELECT term, sum(frequency) FROM unnest(terms, frequencies) t (term, frequency) GROUP BY term
         UNION ALL SELECT '#' || unnest(tags), 1
         UNION ALL SELECT '', 1) t (term, frequency);
INSERT INTO passages (tenant, note, revision, model, start_byte, embedding)
SELECT 'local', id, 1, 1, 0, embedding FROM pairs;
COMMIT;

SELECT redo FROM rebuilds \gexec
VACUUM ANALYZE;
