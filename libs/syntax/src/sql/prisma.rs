//! Prisma schemas: each model is a table with its columns.

use crate::facts::{Builder, Datum, EdgeKind, Facts};
use crate::{ExtractError, Language};

pub struct Prisma;

impl Language for Prisma {
    fn name(&self) -> &'static str {
        "prisma"
    }

    fn version(&self) -> u32 {
        1
    }

    fn reads(&self, path: &str) -> bool {
        path.ends_with(".prisma")
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let source = self.text(bytes);
        let mut builder = Builder::new(&source);
        let models: Vec<&str> = source.lines().filter_map(model_name).collect();
        let mut lines = (1..).zip(source.lines());
        while let Some((first, model)) = lines.find_map(|(number, line)| Some((number, model_name(line)?))) {
            let body: Vec<(u32, &str)> = lines
                .by_ref()
                .map(|(number, line)| (number, line.trim()))
                .take_while(|(_, line)| *line != "}")
                .collect();
            let span = (first, body.last().map_or(first, |(number, _)| *number) + 1);
            let table = body.iter().find_map(|(_, line)| mapped(line, "@@map(")).unwrap_or(model);
            builder.table(table, span);
            if !table.eq_ignore_ascii_case(model) {
                // Code knows the table by the model's name, as it would a view.
                let alias = builder.view(model, span);
                builder.touch(alias, EdgeKind::Reads, &Datum::table(table), first);
                builder.touch(alias, EdgeKind::Reads, &Datum::column(table, crate::facts::ANY), first);
            }
            for (number, line) in body.iter().filter(|(_, line)| line.starts_with(char::is_alphabetic)) {
                let mut words = line.split_whitespace();
                if let (Some(field), Some(kind)) = (words.next(), words.next())
                    && !models.contains(&kind.trim_end_matches(['?', '[', ']']))
                {
                    builder.column(table, mapped(line, "@map(").unwrap_or(field), *number);
                }
            }
        }
        Ok(builder.finish())
    }
}

fn model_name(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix("model ")?.strip_suffix('{')?.trim())
}

fn mapped<'a>(line: &'a str, attribute: &str) -> Option<&'a str> {
    line.split_once(attribute)?.1.split('"').nth(1)
}
