-- The keyword index now has operators, versions and the parts of qualified names.
-- The server fills it again from the stored texts, in this same transaction.
TRUNCATE postings, section_postings;
