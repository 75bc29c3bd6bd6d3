use std::io::{Cursor, Write};

use lopdf::{Document, Object, Stream, dictionary};
use rand::prelude::*;
use serde_json::{Value, json};

use crate::edit::{Change, Refusal, edit};
use crate::front_matter::FrontMatter;
use crate::markdown::{Note, plain};
use crate::words::terms;
use crate::{Format, Unreadable, chunks, extract};

#[test]
fn spellings_of_one_word_give_the_same_terms() {
    let same = [
        ("parseHTTPHeaders", "parse http header"),
        ("MAX_URLs2", "max urls 2"),
        ("Cafe\u{301} STRASSE ﬁle", "café straße files"),
        ("Ёлками", "елка"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
        ("\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}", "한글"),
    ];
    for (one, other) in same {
        assert_eq!(terms(one), terms(other), "{one}");
    }
    assert_eq!(terms("東京都 C# C++ nghe\u{302}\u{323}"), ["東京", "京都", "c#", "c++", "nghe"]);
}

#[test]
fn links_and_tags_are_read_outside_code_only() {
    let note = Note::parse(
        "---\ntags: [a, b]\nup: \"[[Home]]\"\n---\n[[Dir/Note#Part|label]] ![[pic.png]] [x](My%20Note.md#top) [[#Own]]\n\
         `[[code]] #no` \\[[escaped]] %% [[hidden]] %% #real/sub #fff #12 [web](https://example.com) ^id-1\n\n\
         ```\n[[fenced]]\n```\n\n| a |\n|---|\n| [[Cell\\|label]] |\n",
    );
    let links: Vec<(&str, &str)> = note.links.iter().map(|link| (&*link.target, &*link.anchor)).collect();
    let expected =
        [("Home", ""), ("Dir/Note", "Part"), ("pic.png", ""), ("My Note.md", "top"), ("", "Own"), ("Cell", "")];
    assert_eq!(links, expected);
    assert_eq!((note.tags, note.block_ids), (vec!["a".into(), "b".into(), "real/sub".into()], vec!["id-1".into()]));
    assert_eq!(plain("See **[[A#B|this]]** ![[x.png]] and [that](y.md)."), "See this and that.");
}

#[test]
fn passages_follow_headings_and_lose_no_text() {
    let text =
        format!("---\na: b\n---\n# One\n## Two\nbody\n```\n# not a heading\n```\n# Three\n{}", "word. ".repeat(900));
    let passages = chunks::by_heading(&text, &Note::parse(&text));
    assert_eq!(passages[0].headings, ["One", "Two"]);
    assert!(text[passages[0].span.clone()].ends_with("heading\n```"));
    assert!(passages[1..].iter().all(|passage| passage.headings == ["Three"] && passage.span.len() < 1700));
    let words: usize = passages.iter().map(|passage| text[passage.span.clone()].matches("word").count()).sum();
    assert_eq!(words, 900);
}

fn archive(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn workbook(rows: &str) -> Vec<u8> {
    let relation = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="rId1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    archive(&[
        ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", r#"<workbook><sheets><sheet name="Stock" sheetId="1" r:id="rId1"/></sheets></workbook>"#),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ])
}

fn pdf(content: &str) -> Document {
    let mut document = Document::with_version("1.5");
    let pages = document.new_object_id();
    let font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "Encoding" => "WinAnsiEncoding" };
    let contents = document.add_object(Stream::new(dictionary! {}, content.into()));
    let resources = dictionary! { "Font" => dictionary! { "F1" => font } };
    let page = dictionary! { "Type" => "Page", "Parent" => pages, "Contents" => contents, "Resources" => resources };
    let kids = vec![Object::from(document.add_object(page))];
    document.set_object(pages, dictionary! { "Type" => "Pages", "Kids" => kids, "Count" => 1 });
    let root = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", root);
    document.trailer.set("ID", vec![Object::string_literal("a"), Object::string_literal("b")]);
    document
}

fn saved(mut document: Document) -> Vec<u8> {
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

fn samples() -> [(Format, Vec<u8>, &'static str); 3] {
    let cell = |text: &str| format!("<w:tc><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:tc>");
    let row = ["a", "", "c"].map(cell).concat();
    let body = format!("<w:body><w:p><w:t>Rye &amp; </w:t><w:t>wheat</w:t></w:p><w:tr>{row}</w:tr></w:body>");
    let rows = r#"<row r="1"><c r="A1" t="inlineStr"><is><t>rye</t></is></c><c r="C1"><v>3</v></c></row>
                  <row r="1000000"><c r="B1000000"><v>2.5</v></c></row>"#;
    let page = "BT /F1 9 Tf [(Ov) 20 (en) -300 (log)] TJ 0 -12 Td (caf\\351) Tj ET";
    [
        (Format::Docx, archive(&[("word/document.xml", &body)]), "Rye & wheat\na\t\tc\n"),
        (Format::Xlsx, workbook(rows), "# Sheet: Stock\nrye\t\t3\n\t2.5\n\n"),
        (Format::Pdf, saved(pdf(page)), "# Page 1\nOven log\ncafé\n\n"),
    ]
}

#[test]
fn documents_give_their_text_with_columns_kept() {
    for (format, bytes, text) in samples() {
        assert_eq!(extract(format, &bytes).unwrap().text, text);
    }
}

#[test]
fn unreadable_documents_name_the_cause() {
    let cause = |format, bytes: &[u8]| extract(format, bytes).unwrap_err();
    for (format, bytes, _) in samples() {
        assert!(matches!(cause(format, &bytes[..40]), Unreadable::Damaged(_)), "{format:?}");
    }
    assert_eq!(cause(Format::Docx, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), Unreadable::Encrypted);
    assert_eq!(cause(Format::Pdf, &saved(pdf("0 0 m"))), Unreadable::NoText);
    let far_cells: String = (1..600).map(|row| format!(r#"<row><c r="XFD{row}"><v>1</v></c></row>"#)).collect();
    assert!(matches!(cause(Format::Xlsx, &workbook(&far_cells)), Unreadable::Oversized(_)));

    let mut locked = pdf("BT /F1 9 Tf (secret) Tj ET");
    let permissions = lopdf::Permissions::all();
    let version =
        lopdf::EncryptionVersion::V1 { document: &locked, owner_password: "o", user_password: "u", permissions };
    let state = lopdf::EncryptionState::try_from(version).unwrap();
    locked.encrypt(&state).unwrap();
    assert_eq!(cause(Format::Pdf, &saved(locked)), Unreadable::Encrypted);
}

fn appended(before: &str) -> Result<String, Refusal> {
    edit(before.as_bytes(), "domains", Change::Append("New")).map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn an_appended_item_follows_the_style_of_its_list() {
    let cases = [
        ("domains:\n- a # why\n\n# next\nx: 1", "domains:\n- a # why\n- New\n\n# next\nx: 1"),
        ("domains: ['a]', b] # [c]", "domains: ['a]', b, New] # [c]"),
        ("domains: []", "domains: [New]"),
        ("domains: 'a # b'  # c", "domains:  # c\n  - 'a # b'\n  - New"),
        ("domains:\nx: 01234", "domains:\n  - New\nx: 01234"),
    ];
    for (before, after) in cases {
        assert_eq!(appended(&format!("---\n{before}\n---\nbody")).unwrap(), format!("---\n{after}\n---\nbody"));
    }
    assert_eq!(appended("\u{feff}a\r\nb").unwrap(), "\u{feff}---\r\ndomains:\r\n  - New\r\n---\r\na\r\nb");
    assert!(matches!(appended("---\na: [\n---\n"), Err(Refusal::Yaml(_))));
    assert!(matches!(appended("---\n{a: 1}\n---\n"), Err(Refusal::Entangled(_))));
}

#[test]
fn no_byte_changes_outside_the_edited_key() {
    let neighbours = [
        "zip: 01234",
        "at: 12:30 # noon",
        "ok: no",
        "v: '1.10'",
        "# note",
        "",
        "l: [a,  \"b\"]",
        "t: |\n  role: x\n  y",
    ];
    let forms = ["", "K: old", "K: \"old\" # why", "K:", "K: [a, b]", "K:\n  - a\n  - b", "K: [\n  a,\n  b\n  ]"];
    let values = ["plain", "no", "12:30", "a: b # c", "Заметки", "日本 🙂", "two\nlines", "[[Link]]"];
    let body = "---\n# Заголовок\nЭто обычная заметка о том, как печь ржаной хлеб в старой печи.\n---\nrole: body";
    let mut random = StdRng::seed_from_u64(5);
    for _ in 0..600 {
        let (key, form) = (*["role", "domains"].choose(&mut random).unwrap(), *forms.choose(&mut random).unwrap());
        let mut lines: Vec<String> = neighbours.sample(&mut random, 5).map(|line| format!("{line}\n")).collect();
        let below = lines.split_off(if form.is_empty() { 5 } else { random.random_range(0..=5) }).concat() + body;
        let own = if form.is_empty() { String::new() } else { form.replace('K', key) + "\n" };
        let (line_end, encoding) = (*["\n", "\r\n", "\r"].choose(&mut random).unwrap(), random.random_range(0..5));
        let encode = |text: &str| -> Vec<u8> {
            let text = text.replace('\n', line_end);
            match encoding {
                0 | 1 => text.into_bytes(),
                2 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                3 => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                _ => encoding_rs::WINDOWS_1251.encode(&text).0.into_owned(),
            }
        };
        let mark = if (1..=3).contains(&encoding) { "\u{feff}" } else { "" };
        let (head, tail) = (encode(&format!("{mark}---\n{}", lines.concat())), encode(&below));
        let value = *values.choose(&mut random).unwrap();
        let as_json = json!(value);
        let change = if key == "role" { Change::Set(&as_json) } else { Change::Append(value) };

        let edited = edit(&[head.clone(), encode(&own), tail.clone()].concat(), key, change).unwrap();

        assert!(edited.starts_with(&head) && edited.ends_with(&tail), "{own:?} with {value:?}");
        let text = sightline_syntax::text::decode(&edited);
        let read = FrontMatter::parse(&text).get(key).unwrap().value.clone();
        assert_eq!(read.as_array().and_then(|items| items.last()).unwrap_or(&read), &Value::from(value));
        assert_eq!(text.contains("# why"), form.contains("# why"));
    }
}
