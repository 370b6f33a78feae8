//! Writes an archive in `pg_dump`'s custom format, version 1.14, for `pg_restore` to read. The
//! manifest at its start is read back here.
//!
//! `pg_dump` itself can only save tables as they are, with their partitions, chunks and extension
//! types. To save them as plain tables, it would need a copy of all the data.

use std::io::{self, BufWriter, Read, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// The magic word, the version, the sizes of an integer and an offset, and the kind of archive.
const SIGNATURE: &[u8] = b"PGDMP\x01\x0e\x00\x04\x08\x01";
const ZLIB_DEFAULT: i32 = -1;
const BEFORE_DATA: i32 = 2;
const DATA: i32 = 3;
const DATA_BLOCK: u8 = 1;
/// The blocks come in the order of the entries, so no entry needs an offset.
const OFFSET_NOT_SET: u8 = 1;
const NO_DATA: u8 = 3;

/// The name of the first entry. It is a comment outside the schema, which `pg_restore` passes over,
/// so what it holds never reaches a database.
const MANIFEST: &str = "agent-memory manifest";
/// This has room for many thousands of members.
const MAX_TEXT_BYTES: u64 = 64 << 20;

pub struct Archive<W> {
    out: W,
    /// The ids of the entries whose rows are still to come.
    blocks: std::vec::IntoIter<i32>,
}

/// Takes one table's rows in the text format of `COPY`.
pub struct Block<'a, W: Write>(BufWriter<ZlibEncoder<Chunks<'a, W>>>);

/// Puts its length before each piece.
struct Chunks<'a, W>(&'a mut W);

/// One line of the table of contents.
struct Entry<'a> {
    kind: &'a str,
    name: &'a str,
    schema: Option<&'a str>,
    definition: String,
    copy: Option<String>,
}

impl<W: Write> Archive<W> {
    /// `tables` are names with their column definitions. Their rows have to follow in this order.
    pub fn begin(
        mut out: W,
        manifest: &[u8],
        schema: &str,
        tables: &[(String, String)],
    ) -> io::Result<Self> {
        if 2 * manifest.len() as u64 + 4 > MAX_TEXT_BYTES {
            return Err(io::Error::other(
                "the members, keys and settings are too large for an archive",
            ));
        }
        let global =
            |kind, name, definition| Entry { kind, name, schema: None, definition, copy: None };
        let mut entries = vec![
            global("COMMENT", MANIFEST, format!("-- {}\n", hex::encode(manifest))),
            global("ENCODING", "ENCODING", "SET client_encoding = 'UTF8';\n".into()),
            global("STDSTRINGS", "STDSTRINGS", "SET standard_conforming_strings = 'on';\n".into()),
            global("SCHEMA", schema, format!("CREATE SCHEMA {schema};\n")),
        ];
        entries.extend(tables.iter().map(|(name, columns)| Entry {
            schema: Some(schema),
            ..global("TABLE", name, format!("CREATE UNLOGGED TABLE {schema}.{name} ({columns});\n"))
        }));
        entries.extend(tables.iter().map(|(name, _)| Entry {
            schema: Some(schema),
            copy: Some(format!("COPY {schema}.{name} FROM stdin;\n")),
            ..global("TABLE DATA", name, String::new())
        }));

        write_header(&mut out)?;
        write_number(&mut out, entries.len() as i32)?;
        let mut blocks = Vec::new();
        for (id, entry) in (1..).zip(&entries) {
            entry.write(&mut out, id)?;
            blocks.extend(entry.copy.is_some().then_some(id));
        }
        Ok(Self { out, blocks: blocks.into_iter() })
    }

    pub fn next_table(&mut self) -> io::Result<Block<'_, W>> {
        self.out.write_all(&[DATA_BLOCK])?;
        write_number(&mut self.out, self.blocks.next().expect("the table was announced"))?;
        Ok(Block(BufWriter::new(ZlibEncoder::new(Chunks(&mut self.out), Compression::default()))))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Write> Block<'_, W> {
    pub fn add(&mut self, row: &[u8]) -> io::Result<()> {
        self.0.write_all(row)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.add(b"\\.\n\n\n")?;
        let Chunks(out) = self.0.into_inner().map_err(|it| it.into_error())?.finish()?;
        write_number(out, 0)
    }
}

impl<W: Write> Write for Chunks<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A length of zero would end the block.
        if !bytes.is_empty() {
            write_number(self.0, bytes.len() as i32)?;
            self.0.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Entry<'_> {
    fn write(&self, out: &mut impl Write, id: i32) -> io::Result<()> {
        let has_rows = self.copy.is_some();
        write_number(out, id)?;
        write_number(out, has_rows.into())?;
        let (catalog_oid, oid) = ("0", "0");
        write_texts(out, [catalog_oid, oid, self.name, self.kind].map(Some))?;
        write_number(out, if has_rows { DATA } else { BEFORE_DATA })?;
        let (drop_statement, tablespace, access_method, owner) = (Some(""), None, None, Some(""));
        let (with_oids, end_of_dependencies) = (Some("false"), None);
        write_texts(
            out,
            [Some(&*self.definition), drop_statement, self.copy.as_deref(), self.schema],
        )?;
        write_texts(out, [tablespace, access_method, owner, with_oids, end_of_dependencies])?;
        out.write_all(&[if has_rows { OFFSET_NOT_SET } else { NO_DATA }])?;
        out.write_all(&0_u64.to_le_bytes())
    }
}

/// Reads the start of an archive. One that an earlier release or `pg_dump` wrote has no manifest.
pub fn read_manifest(input: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut signature = Vec::new();
    input.take(SIGNATURE.len() as u64).read_to_end(&mut signature)?;
    if signature != SIGNATURE {
        return Ok(None);
    }
    let [_compression, _time @ ..] = read_numbers::<8>(input)?;
    let [_database, _server_version, _program_version] = read_texts(input)?;
    let [_entries, _id, _has_rows] = read_numbers(input)?;
    let [_catalog_oid, _oid, name, _kind] = read_texts(input)?;
    if name != MANIFEST.as_bytes() {
        return Ok(None);
    }
    let ([_section], [comment]) = (read_numbers(input)?, read_texts(input)?);
    let digits = comment.strip_prefix(b"-- ").unwrap_or_default().trim_ascii();
    hex::decode(digits).map(Some).map_err(io::Error::other)
}

/// Negative numbers are read as zero. As a length, one stands for a text that is absent.
fn read_numbers<const N: usize>(input: &mut impl Read) -> io::Result<[u32; N]> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        let mut bytes = [0; 5];
        input.read_exact(&mut bytes)?;
        let [sign, digits @ ..] = bytes;
        *number = if sign == 0 { u32::from_le_bytes(digits) } else { 0 };
    }
    Ok(numbers)
}

fn read_texts<const N: usize>(input: &mut impl Read) -> io::Result<[Vec<u8>; N]> {
    let mut texts = [const { Vec::new() }; N];
    for text in &mut texts {
        let [length] = read_numbers(input)?.map(u64::from);
        if length > MAX_TEXT_BYTES || input.take(length).read_to_end(text)? as u64 != length {
            return Err(io::Error::other("its table of contents is damaged"));
        }
    }
    Ok(texts)
}

fn write_header(out: &mut impl Write) -> io::Result<()> {
    out.write_all(SIGNATURE)?;
    write_number(out, ZLIB_DEFAULT)?;
    // The time has the fields of C's `struct tm`.
    let now = Timestamp::now().to_zoned(TimeZone::UTC);
    let day_and_time = [now.second(), now.minute(), now.hour(), now.day(), now.month() - 1];
    let time = day_and_time.map(i32::from).into_iter().chain([i32::from(now.year()) - 1900, 0]);
    time.into_iter().try_for_each(|number| write_number(out, number))?;
    let (database, server_version) = ("agent-memory", "15");
    write_texts(out, [database, server_version, env!("CARGO_PKG_VERSION")].map(Some))
}

fn write_number(out: &mut impl Write, number: i32) -> io::Result<()> {
    out.write_all(&[u8::from(number < 0)])?;
    out.write_all(&number.unsigned_abs().to_le_bytes())
}

fn write_texts<const N: usize>(out: &mut impl Write, texts: [Option<&str>; N]) -> io::Result<()> {
    texts.into_iter().try_for_each(|text| {
        write_number(out, text.map_or(-1, |text| text.len() as i32))?;
        out.write_all(text.unwrap_or_default().as_bytes())
    })
}
