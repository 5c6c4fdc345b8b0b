CREATE TABLE pages (name TEXT PRIMARY KEY, text TEXT NOT NULL);
INSERT INTO pages VALUES ('returns', '# Returns
- Ask for the receipt.
- Check the seal.
- Note the reason.
- Refund to the original card.
- Put the item on the returns shelf.
');
