//! The last step of every call: text that is too long becomes a page, with the way to the rest.
//!
//! Nothing is kept between pages. The next is cut from the same call made again, so only a call that is safe to
//! repeat has one.

use serde_json::{Map, Value, json};
use sightline_paging::{Budget, Cursor, MAX_TEXT_BYTES, json};
use sightline_proto::Status;

use super::reply::{Form, Reply};
use super::{Results, Tool};

/// Joins a cursor into a text to the tool's own cursor, which gave that text.
const JOINT: char = '@';
const NOTES_BYTES: usize = 2000;
const LEFT_OUT_BYTES: usize = 300;

pub struct Pager {
    /// None for the first page.
    cursor: Option<Cursor>,
    own_cursor: String,
    /// What to do instead, if the call is not safe to repeat.
    instead: Option<&'static str>,
}

impl Pager {
    /// Leaves only the tool's own cursor among the arguments.
    pub fn take_cursor(tool: &Tool, arguments: &mut Map<String, Value>) -> Result<Pager, Status> {
        let given = arguments.get("cursor").and_then(Value::as_str).unwrap_or_default().to_owned();
        let instead = (!(tool.is_repeatable)(arguments)).then_some(tool.instead_of_repeating);
        let Some((cursor, own_cursor)) = given.split_once(JOINT) else {
            return Ok(Pager { cursor: None, own_cursor: given, instead });
        };
        if instead.is_some() {
            return Err(Status::invalid_argument("this call changes things, so it has no pages; leave out `cursor`"));
        }
        arguments.insert("cursor".to_owned(), json!(own_cursor));
        Ok(Pager { cursor: Some(Cursor::parse(cursor)?), own_cursor: own_cursor.to_owned(), instead })
    }

    pub fn fit(&self, mut reply: Reply, results: Results) -> Result<Reply, Status> {
        let fits = reply.texts.iter().map(|text| text.len() + 1).sum::<usize>() <= MAX_TEXT_BYTES + 1;
        let may_stay = fits || reply.is_whole && results == Results::Structured;
        if reply.form == Form::Relayed || may_stay && (self.cursor.is_none() || reply.is_error) {
            return Ok(reply);
        }
        let mut texts = std::mem::take(&mut reply.texts).into_iter();
        let body = texts.next().unwrap_or_default();
        let notes = clip(texts.collect::<Vec<_>>().join("\n"), NOTES_BYTES);
        let parsed = (reply.form != Form::Text).then(|| serde_json::from_str(&body).ok()).flatten();
        let whole = parsed.unwrap_or(Value::String(body));
        let mut page = json::page(&whole, self.cursor.unwrap_or_default(), Budget::default().less(notes.len()))?;

        let next = page.next.map(|next| format!("{next}{JOINT}{}", self.own_cursor));
        let left_out = clip(page.left_out.join(", "), LEFT_OUT_BYTES);
        let mut way_on = next.as_ref().map(|next| match self.instead {
            None => format!("Not on this page: {left_out}. {}", Cursor::advice(next)),
            Some(instead) => format!("Left out: {left_out}. The call is done; do not repeat it. {instead}"),
        });
        if reply.form == Form::Object
            && let Some(fields) = page.value.as_object_mut()
            && let Some(way_on) = way_on.take()
        {
            fields.insert("next_cursor".to_owned(), json!(next.filter(|_| self.instead.is_none())));
            fields.insert("shortened".to_owned(), json!(way_on));
        }
        reply.texts.push(match page.value {
            Value::String(text) => text,
            value => value.to_string(),
        });
        reply.texts.extend(Some(notes).filter(|notes| !notes.is_empty()).into_iter().chain(way_on));
        Ok(reply)
    }
}

fn clip(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
    text
}
