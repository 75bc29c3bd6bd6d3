//! The keyword index: tantivy keeps the postings and the chunks, and `bm25` scores them.

pub mod bm25;
pub mod codes;
pub mod query;
mod snapshot;
mod wording;
mod writer;

pub use snapshot::{File, Snapshot};
pub use writer::Writer;

use sightline_documents::words::{each_word, terms};
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

/// Raise it whenever the same files would be indexed otherwise. Each format has a folder of its own.
pub const FORMAT: u32 = 3;

const TOKENIZER: &str = "words";

/// The file's path, or the item's id, by which its chunks are deleted.
const ID: Field = Field::from_field_id(0);
const BODY: Field = Field::from_field_id(1);
/// A symbol's qualified name, or a passage's headings.
const HEADING: Field = Field::from_field_id(2);
const CONTEXT: Field = Field::from_field_id(3);
/// The file's stem and aliases, on its first chunk.
const TITLE: Field = Field::from_field_id(4);
const FOLDERS: Field = Field::from_field_id(5);
/// Whole names, as [`name_key`] writes them.
const DEFINES: Field = Field::from_field_id(6);
const RECORD: Field = Field::from_field_id(7);
const KEY: Field = Field::from_field_id(8);
/// The chunk's number in its file, above a byte for its worth.
const ORDER: Field = Field::from_field_id(9);
const CHUNK: Field = Field::from_field_id(10);

/// Adds the fields in the order of their numbers.
fn schema() -> Schema {
    let words = |detail| {
        TextOptions::default()
            .set_indexing_options(TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_index_option(detail))
    };
    let mut schema = Schema::builder();
    schema.add_text_field("id", STRING);
    schema.add_text_field("body", words(IndexRecordOption::WithFreqsAndPositions));
    for name in ["heading", "context", "title", "folders"] {
        schema.add_text_field(name, words(IndexRecordOption::WithFreqs));
    }
    schema.add_text_field("defines", STRING);
    schema.add_bytes_field("record", FAST);
    schema.add_u64_field("key", FAST);
    schema.add_u64_field("order", FAST);
    schema.add_bytes_field("chunk", STORED);
    schema.build()
}

/// The same for `get_user`, `getUser` and `Get users`.
pub fn name_key(name: &str) -> String {
    terms(name).concat()
}

/// Tokens are kept between texts, so that their strings are allocated once.
#[derive(Clone, Default)]
struct Words {
    tokens: Vec<Token>,
}

struct Stream<'a> {
    tokens: &'a mut [Token],
    read: usize,
}

impl Tokenizer for Words {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Stream<'a> {
        let mut count = 0;
        let mut add = |term: &str, position| {
            if count == self.tokens.len() {
                self.tokens.push(Token::default());
            }
            let token = &mut self.tokens[count];
            term.clone_into(&mut token.text);
            token.position = position;
            count += 1;
        };
        let mut last = 0;
        each_word(text, |word| {
            last = word.position;
            add(word.term, last);
        });
        // No phrase holds a code, so its place does not matter.
        codes::each_code(text, |code, _| add(&code, last));
        Stream { tokens: &mut self.tokens[..count], read: 0 }
    }
}

impl TokenStream for Stream<'_> {
    fn advance(&mut self) -> bool {
        self.read += 1;
        self.read <= self.tokens.len()
    }

    fn token(&self) -> &Token {
        &self.tokens[self.read - 1]
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.tokens[self.read - 1]
    }
}
