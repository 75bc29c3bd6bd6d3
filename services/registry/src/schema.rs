//! Checks arguments against an upstream's JSON Schema, of any draft from 4 to 2020-12.
//!
//! It refuses only what is certainly wrong. What it cannot judge, such as a reference to another document, is left to
//! the upstream. A schema is an upstream's word, so it can make this read nothing and take only bounded time.

use std::collections::HashSet;

use regex::{Regex, RegexBuilder};
use serde_json::{Map, Value};

const MAX_STEPS: usize = 200_000;
const MAX_DEPTH: usize = 100;
const MAX_PATTERN_BYTES: usize = 1 << 18;
/// What compiling a pattern costs, in steps.
const PATTERN_STEPS: usize = 1000;
const UNJUDGED: [&str; 4] = ["$dynamicRef", "$recursiveRef", "unevaluatedItems", "unevaluatedProperties"];

/// Each as `at `arguments/place`: what is wrong`.
pub fn problems(schema: &Value, arguments: &Value) -> Vec<String> {
    let mut check = Check { root: schema, steps: 0, depth: 0, is_unsure: false, problems: Vec::new() };
    check.value(schema, arguments, "arguments");
    check.problems
}

struct Check<'a> {
    root: &'a Value,
    steps: usize,
    depth: usize,
    /// Whether something went unjudged, so that having no problems proves nothing.
    is_unsure: bool,
    problems: Vec<String>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn has_type(value: &Value, name: &Value) -> bool {
    match name.as_str() {
        Some("null") => value.is_null(),
        Some("boolean") => value.is_boolean(),
        Some("string") => value.is_string(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        Some("number") => value.is_number(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        _ => true,
    }
}

/// As `==`, but 1 is 1.0.
fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(_), Value::Number(_)) if one.is_f64() || other.is_f64() => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| same(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len() && one.iter().all(|(key, a)| other.get(key).is_some_and(|b| same(a, b)))
        }
        _ => one == other,
    }
}

impl<'a> Check<'a> {
    fn require(&mut self, holds: bool, at: &str, otherwise: impl FnOnce() -> String) {
        if !holds {
            self.problems.push(format!("at `{at:.200}`: {:.300}", otherwise()));
        }
    }

    /// `None` if it cannot be told.
    fn fits(&mut self, schema: &'a Value, value: &Value) -> Option<bool> {
        let (known, was_unsure) = (self.problems.len(), std::mem::take(&mut self.is_unsure));
        self.value(schema, value, "");
        let verdict = if self.problems.len() > known { Some(false) } else { (!self.is_unsure).then_some(true) };
        self.problems.truncate(known);
        self.is_unsure = was_unsure || verdict.is_none();
        verdict
    }

    fn value(&mut self, schema: &'a Value, value: &Value, at: &str) {
        self.steps += 1;
        // Below an `$id` of its own, references mean another document.
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH || self.depth > 0 && schema["$id"].is_string() {
            self.is_unsure = true;
            return;
        }
        self.depth += 1;
        self.is_unsure |= UNJUDGED.iter().any(|keyword| schema.get(keyword).is_some());
        if let Some(reference) = schema["$ref"].as_str() {
            match reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) {
                Some(target) => self.value(target, value, at),
                None => self.is_unsure = true,
            }
        }
        // Older drafts ignore whatever stands beside a reference.
        if !(schema["$ref"].is_string() && self.root["$schema"].as_str().is_some_and(|draft| draft.contains("draft-0")))
        {
            self.keywords(schema, value, at);
        }
        self.depth -= 1;
    }

    fn keywords(&mut self, schema: &'a Value, value: &Value, at: &str) {
        self.require(*schema != false, at, || "this is not allowed".to_owned());
        let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let is_excused = value.is_null() && schema["nullable"] == true;
        self.require(is_excused || types.iter().any(|name| has_type(value, name)), at, || {
            format!("the type must be {}", schema["type"])
        });
        if let Some(choices) = schema["enum"].as_array() {
            self.steps += choices.len();
            self.require(choices.iter().any(|choice| same(choice, value)), at, || {
                format!("it must be one of {}", schema["enum"])
            });
        }
        self.require(schema.get("const").is_none_or(|only| same(only, value)), at, || {
            format!("it must be {}", schema["const"])
        });
        match value {
            Value::Number(number) => self.number(schema, number.as_f64().unwrap_or_default(), at),
            Value::String(text) => self.text(schema, text, at),
            Value::Array(items) => self.items(schema, items, at),
            Value::Object(members) => self.members(schema, value, members, at),
            Value::Null | Value::Bool(_) => {}
        }
        self.combinations(schema, value, at);
    }

    fn combinations(&mut self, schema: &'a Value, value: &Value, at: &str) {
        list(&schema["allOf"]).iter().for_each(|part| self.value(part, value, at));
        for keyword in ["anyOf", "oneOf"].into_iter().filter(|keyword| schema[keyword].is_array()) {
            let verdicts: Vec<Option<bool>> =
                list(&schema[keyword]).iter().map(|form| self.fits(form, value)).collect();
            let is_ambiguous =
                keyword == "oneOf" && verdicts.iter().filter(|verdict| **verdict == Some(true)).count() > 1;
            self.require(verdicts.iter().any(|verdict| *verdict != Some(false)), at, || {
                format!("it fits no form of `{keyword}`")
            });
            self.require(!is_ambiguous, at, || "it fits several forms of `oneOf`".to_owned());
        }
        let is_excluded = schema.get("not").and_then(|form| self.fits(form, value)) == Some(true);
        self.require(!is_excluded, at, || "it fits the form under `not`".to_owned());
        if let Some(holds) = schema.get("if").and_then(|condition| self.fits(condition, value)) {
            self.value(&schema[if holds { "then" } else { "else" }], value, at);
        }
    }

    fn bounds(&mut self, schema: &Value, [least, most]: [&str; 2], amount: f64, at: &str) {
        let broken = |keyword: &str| format!("`{keyword}` is {}", schema[keyword]);
        self.require(schema[least].as_f64().is_none_or(|least| amount >= least), at, || broken(least));
        self.require(schema[most].as_f64().is_none_or(|most| amount <= most), at, || broken(most));
    }

    fn number(&mut self, schema: &Value, number: f64, at: &str) {
        self.bounds(schema, ["minimum", "maximum"], number, at);
        self.bounds(schema, ["exclusiveMinimum", "exclusiveMaximum"], number, at);
        for (exclusive, plain) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            let bound = &schema[if schema[exclusive] == true { plain } else { exclusive }];
            self.require(bound.as_f64() != Some(number), at, || format!("`{exclusive}` is {bound}"));
        }
        let times = schema["multipleOf"].as_f64().map(|unit| number / unit).filter(|times| times.is_finite());
        let is_whole = times.is_none_or(|times| (times - times.round()).abs() <= 1e-12 * times.abs().max(1.0));
        self.require(is_whole, at, || format!("it must be a multiple of {}", schema["multipleOf"]));
    }

    fn text(&mut self, schema: &Value, text: &str, at: &str) {
        self.steps += text.len() / 1000;
        self.bounds(schema, ["minLength", "maxLength"], text.chars().count() as f64, at);
        let pattern = schema["pattern"].as_str().and_then(|pattern| self.pattern(pattern));
        self.require(pattern.is_none_or(|pattern| pattern.is_match(text)), at, || {
            format!("it must match {}", schema["pattern"])
        });
    }

    fn pattern(&mut self, pattern: &str) -> Option<Regex> {
        self.steps += PATTERN_STEPS;
        // In JSON Schema these two classes are ASCII.
        let pattern = pattern.replace(r"\\", r"\x5c").replace(r"\d", "[0-9]").replace(r"\w", "[0-9A-Za-z_]");
        let compiled = (self.steps <= MAX_STEPS)
            .then(|| RegexBuilder::new(&pattern).size_limit(MAX_PATTERN_BYTES).build().ok())
            .flatten();
        self.is_unsure |= compiled.is_none();
        compiled
    }

    fn items(&mut self, schema: &'a Value, items: &[Value], at: &str) {
        self.bounds(schema, ["minItems", "maxItems"], items.len() as f64, at);
        let (first, rest) =
            if schema["items"].is_array() { ("items", "additionalItems") } else { ("prefixItems", "items") };
        for (index, item) in items.iter().enumerate().take(MAX_STEPS.saturating_sub(self.steps) + 1) {
            self.value(list(&schema[first]).get(index).unwrap_or(&schema[rest]), item, &format!("{at}/{index}"));
        }
        if schema["uniqueItems"] == true {
            let distinct: HashSet<String> = items.iter().map(Value::to_string).collect();
            self.require(distinct.len() == items.len(), at, || "its items must differ".to_owned());
        }
        if let Some(form) = schema.get("contains").filter(|_| schema["minContains"] != 0) {
            let is_met = items.iter().any(|item| self.fits(form, item) != Some(false));
            self.require(is_met, at, || "no item fits `contains`".to_owned());
        }
        self.is_unsure |= schema.get("minContains").or(schema.get("maxContains")).is_some();
    }

    fn members(&mut self, schema: &'a Value, object: &Value, members: &Map<String, Value>, at: &str) {
        self.bounds(schema, ["minProperties", "maxProperties"], members.len() as f64, at);
        let dependencies =
            ["dependencies", "dependentRequired", "dependentSchemas"].map(|keyword| schema[keyword].as_object());
        let due = dependencies.into_iter().flatten().flatten().filter(|(name, _)| members.contains_key(*name));
        for demand in due.map(|(_, demand)| demand).chain(Some(&schema["required"]).filter(|names| names.is_array())) {
            self.value(demand, object, at);
            for name in list(demand).iter().filter_map(Value::as_str) {
                self.steps += 1;
                self.require(members.contains_key(name), at, || format!("`{name}` is required"));
            }
        }
        let patterns = schema["patternProperties"].as_object().into_iter().flatten();
        let patterns: Vec<(Option<Regex>, &Value)> =
            patterns.map(|(pattern, form)| (self.pattern(pattern), form)).collect();
        let knows_patterns = patterns.iter().all(|(pattern, _)| pattern.is_some());
        for (name, member) in members {
            let matching =
                patterns.iter().filter(|(pattern, _)| pattern.as_ref().is_some_and(|pattern| pattern.is_match(name)));
            let mut forms: Vec<&Value> =
                matching.map(|(_, form)| *form).chain(schema["properties"].get(name)).collect();
            forms.extend((forms.is_empty() && knows_patterns).then_some(&schema["additionalProperties"]));
            let place = format!("{at}/{name}");
            forms.into_iter().for_each(|form| self.value(form, member, &place));
            self.value(&schema["propertyNames"], &name.as_str().into(), &place);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_keyword_takes_one_value_and_refuses_another() {
        let cases = json!([
            [{ "type": ["integer", "null"] }, 2.0, 2.5],
            [{ "enum": [[1], "a"] }, [1.0], "b"],
            [{ "const": null }, null, 0],
            [{ "minimum": 1, "exclusiveMaximum": 3 }, 1, 3],
            [{ "minimum": 1, "exclusiveMinimum": true }, 2, 1],
            [{ "multipleOf": 0.1 }, 0.3, 0.35],
            [{ "maxLength": 1 }, "é", "ab"],
            [{ "pattern": r"^[\w-]\d$" }, "-1", "é1"],
            [{ "prefixItems": [{ "type": "string" }], "items": false }, ["a"], ["a", 1]],
            [{ "items": [{ "type": "string" }], "minItems": 1 }, ["a", 1], []],
            [{ "uniqueItems": true }, [1, 2], [1, 1]],
            [{ "contains": { "const": 1 } }, [2, 1], [2]],
            [{ "required": ["a"] }, { "a": null }, {}],
            [{ "patternProperties": { "^x": true }, "additionalProperties": false }, { "xy": 1 }, { "y": 1 }],
            [{ "propertyNames": { "maxLength": 1 } }, { "a": 1 }, { "ab": 1 }],
            [{ "dependentRequired": { "a": ["b"] } }, { "b": 1 }, { "a": 1 }],
            [{ "anyOf": [{ "type": "string" }, { "type": "null" }] }, null, 1],
            [{ "oneOf": [{ "minimum": 1 }, { "maximum": 2 }] }, 3, 2],
            [{ "allOf": [{ "not": { "const": 1 } }] }, 2, 1],
            [{ "if": { "type": "string" }, "else": { "const": 1 } }, "a", 2],
            [{ "type": "object", "properties": { "next": { "$ref": "#" } } }, { "next": {} }, { "next": { "next": 1 } }],
        ]);
        for case in list(&cases) {
            assert_eq!(problems(&case[0], &case[1]), [""; 0], "{case}");
            assert_eq!(problems(&case[0], &case[2]).len(), 1, "{case}");
        }
        let schema = json!({ "properties": { "to": { "items": { "type": "string" } } } });
        assert_eq!(
            problems(&schema, &json!({ "to": ["a", 1] })),
            [r#"at `arguments/to/1`: the type must be "string""#]
        );
    }

    #[test]
    fn what_cannot_be_judged_is_not_refused_even_under_not() {
        let endless = json!({ "anyOf": [{ "$ref": "#" }, { "$ref": "#" }] });
        for unknown in [json!({ "$ref": "other.json" }), json!({ "pattern": "(?=b)" }), endless] {
            for schema in [json!({ "not": unknown }), json!({ "oneOf": [unknown, true] }), unknown] {
                assert_eq!(problems(&schema, &json!("a")), [""; 0], "{schema}");
            }
        }
    }
}
