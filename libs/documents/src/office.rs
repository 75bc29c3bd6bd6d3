//! Word and Excel files.

use std::fmt::Write;
use std::io::{BufReader, Cursor, Read};

use calamine::{DataRef, Reader as _, Xlsx};
use quick_xml::events::Event;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::{Budget, Extracted, MAX_UNPACKED_BYTES, Unreadable, damaged};

/// Office keeps a password-protected file in an OLE container instead of a zip archive.
const OLE_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

/// Opens the archive once its real size is known to be bounded: the sizes that it declares may be false.
fn open<'a>(bytes: &'a [u8], budget: &Budget) -> Result<ZipArchive<Cursor<&'a [u8]>>, Unreadable> {
    if bytes.starts_with(OLE_MAGIC) {
        return Err(Unreadable::Encrypted);
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut room = MAX_UNPACKED_BYTES as u64;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Unreadable::Encrypted,
            other => damaged(other),
        })?;
        let size = std::io::copy(&mut part.take(room + 1), &mut std::io::sink()).map_err(damaged)?;
        room = room.checked_sub(size).ok_or(Unreadable::Oversized("it unpacks to more than 128 MiB"))?;
        budget.check(0)?;
    }
    Ok(archive)
}

/// One line for each paragraph, and for each table row with tabs between its cells.
pub fn docx(bytes: &[u8], budget: &Budget) -> Result<Extracted, Unreadable> {
    let mut archive = open(bytes, budget)?;
    let name = ["word/document.xml", "word/document2.xml"].into_iter().find(|name| archive.by_name(name).is_ok());
    let part = archive.by_name(name.ok_or_else(|| damaged("it has no main document"))?).map_err(damaged)?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(part));
    let (mut text, mut buffer) = (String::new(), Vec::new());
    let (mut paragraphs, mut cells, mut hidden, mut in_text) = (0, 0_usize, 0_usize, false);
    loop {
        match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::DocType(_) => return Err(damaged("it declares XML entities")),
            Event::Start(tag) => match tag.local_name().into_inner() {
                "t" => in_text = hidden == 0,
                "tc" => cells += 1,
                // A fallback repeats its choice, and `tabs` lists tab stops.
                "Fallback" | "tabs" => hidden += 1,
                _ => {}
            },
            Event::Empty(tag) if hidden == 0 => match tag.local_name().into_inner() {
                "tab" => text.push('\t'),
                "noBreakHyphen" => text.push('-'),
                "br" | "cr" | "p" => text.push(if cells > 0 { ' ' } else { '\n' }),
                _ => {}
            },
            Event::End(tag) => match tag.local_name().into_inner() {
                "t" => in_text = false,
                "Fallback" | "tabs" => hidden = hidden.saturating_sub(1),
                "p" if hidden == 0 => {
                    paragraphs += 1;
                    text.push(if cells > 0 { ' ' } else { '\n' });
                }
                "tc" => {
                    cells = cells.saturating_sub(1);
                    text.truncate(text.trim_end_matches(' ').len());
                    text.push('\t');
                }
                "tr" => {
                    text.truncate(text.trim_end_matches('\t').len());
                    text.push('\n');
                }
                _ => {}
            },
            Event::Text(part) if in_text => text.push_str(&part),
            Event::CData(part) if in_text => text.push_str(&part),
            Event::GeneralRef(entity) if in_text => match entity.resolve_char_ref().map_err(damaged)? {
                Some(letter) => text.push(letter),
                None => text.push_str(quick_xml::escape::resolve_xml_entity(&entity).unwrap_or_default()),
            },
            Event::Eof => return Ok(Extracted { text, counts: vec![("paragraphs", paragraphs)] }),
            _ => {}
        }
        buffer.clear();
        budget.check(text.len())?;
    }
}

/// Cells are streamed: a grid of the sheet's declared size could take gigabytes.
pub fn xlsx(bytes: &[u8], budget: &Budget) -> Result<Extracted, Unreadable> {
    open(bytes, budget)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut text, mut sheets, mut rows) = (String::new(), 0, 0);
    for name in book.sheet_names() {
        let mut cells = match book.worksheet_cells_reader(&name) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => continue,
            cells => cells.map_err(damaged)?,
        };
        let _ = write!(text, "# Sheet: {name}");
        let (mut row, mut column) = (None, 0);
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (value, position) = (cell_text(cell.get_value()), cell.get_position());
            if value.is_empty() {
                continue;
            }
            if row.replace(position.0) != Some(position.0) {
                text.push('\n');
                (column, rows) = (0, rows + 1);
            }
            let gap = position.1.saturating_sub(column) as usize;
            budget.check(text.len() + gap)?;
            text.extend(std::iter::repeat_n('\t', gap));
            text.push_str(&value.replace(['\t', '\n', '\r'], " "));
            column = position.1;
        }
        text.push_str("\n\n");
        sheets += 1;
    }
    Ok(Extracted { text, counts: vec![("sheets", sheets), ("rows", rows)] })
}

fn cell_text(value: &DataRef) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string().to_uppercase(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => {
            let seconds = (moment.as_f64() * 86_400.0).round() as i64;
            format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
