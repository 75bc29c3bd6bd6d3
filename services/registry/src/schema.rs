//! Checks arguments against an upstream's JSON Schema.
//!
//! A schema is an upstream's word, so it can make this read nothing and take only bounded time. One that is invalid,
//! refers to another document or would cost too much is left for the upstream to apply.

use std::num::NonZeroUsize;
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::{Map, Value};

const CACHED: NonZeroUsize = NonZeroUsize::new(256).unwrap();
const PROBLEMS_NAMED: usize = 5;
const MAX_SCHEMA_VALUES: usize = 10_000;
const MAX_SCHEMA_DEPTH: usize = 48;
const MAX_PATTERNS: usize = 100;
const MAX_PATTERN_BYTES: usize = 1 << 18;
const MAX_BACKTRACKS: usize = 10_000;
/// Keywords in the schema times values in the arguments.
const MAX_STEPS: usize = 2_000_000;
const MAX_UNFOLDED_DEPTH: usize = 100;
/// The compiler recurses through several references at a time, each to the schema's whole depth.
const COMPILER_STACK_BYTES: usize = 32 << 20;

/// Compiled schemas, by their hash. `None` for one that cannot be compiled.
pub struct Validators(Mutex<LruCache<blake3::Hash, Option<Arc<Validator>>>>);

impl Default for Validators {
    fn default() -> Validators {
        Validators(Mutex::new(LruCache::new(CACHED)))
    }
}

impl Validators {
    /// The first few, each as ``at `arguments/place`: what is wrong``. It blocks.
    pub fn problems(&self, schema: &Value, arguments: &Value) -> Vec<String> {
        let mut steps_left = MAX_STEPS / count(arguments, &|_| 1);
        let is_affordable = unfolds(schema, schema, depth(arguments), 0, &mut steps_left);
        let Some(validator) = is_affordable.then(|| self.compiled(schema)).flatten() else { return Vec::new() };
        let errors = validator.iter_errors(arguments).filter(|error| is_certain(schema, error));
        errors.take(PROBLEMS_NAMED).map(|error| describe(&error)).collect()
    }

    fn compiled(&self, schema: &Value) -> Option<Arc<Validator>> {
        let hash = blake3::hash(schema.to_string().as_bytes());
        if let Some(known) = self.0.lock().get(&hash) {
            return known.clone();
        }
        let compiler = std::thread::Builder::new().stack_size(COMPILER_STACK_BYTES);
        let validator =
            std::thread::scope(|scope| compiler.spawn_scoped(scope, || compile(schema)).ok()?.join().ok()?);
        self.0.lock().put(hash, validator.clone());
        validator
    }
}

fn compile(schema: &Value) -> Option<Arc<Validator>> {
    let patterns =
        |value: &Value| usize::from(value["pattern"].is_string()) + children(&value["patternProperties"]).count();
    // Below an `$id` of its own, a reference would mean something else than `unfolds` takes it to.
    let bases = |value: &Value| usize::from(value["$id"].is_string() || value["id"].is_string());
    let references = |value: &Value| usize::from(value["$ref"].is_string());
    let is_rebased = count(schema, &bases) > bases(schema) && count(schema, &references) > 0;
    if is_rebased
        || count(schema, &|_| 1) > MAX_SCHEMA_VALUES
        || depth(schema) > MAX_SCHEMA_DEPTH
        || count(schema, &patterns) > MAX_PATTERNS
    {
        return None;
    }
    let regexes = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS).size_limit(MAX_PATTERN_BYTES);
    let options = jsonschema::options().offline().should_validate_formats(false).with_pattern_options(regexes);
    // Many servers write an older draft without saying so.
    let as_older = |draft| options.clone().with_draft(draft).build(schema).ok();
    options.build(schema).ok().or_else(|| [Draft::Draft7, Draft::Draft4].into_iter().find_map(as_older)).map(Arc::new)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|members| members.values()))
}

fn count(value: &Value, weight: &impl Fn(&Value) -> usize) -> usize {
    weight(value) + children(value).map(|child| count(child, weight)).sum::<usize>()
}

fn depth(value: &Value) -> usize {
    children(value).map(|child| 1 + depth(child)).max().unwrap_or(0)
}

/// Whether `schema` stays small with its references written out, as far as arguments with `levels` reach into it.
/// A few lines of references can stand for billions of subschemas, and the validator reports on each.
fn unfolds(root: &Value, schema: &Value, levels: usize, nesting: usize, steps_left: &mut usize) -> bool {
    let Some(left) =
        steps_left.checked_sub(schema.as_object().map_or(0, Map::len) + 1).filter(|_| nesting < MAX_UNFOLDED_DEPTH)
    else {
        return false;
    };
    *steps_left = left;
    let mut fits = |part: &Value, levels: usize| unfolds(root, part, levels, nesting + 1, steps_left);
    let Some(keywords) = schema.as_object() else { return children(schema).all(|part| fits(part, levels)) };
    keywords.iter().all(|(keyword, value)| match keyword.as_str() {
        "$ref" => {
            // An escaped pointer may lead the validator elsewhere than it leads here.
            let pointer = value.as_str().and_then(|target| target.strip_prefix('#')).filter(|to| !to.contains('%'));
            pointer.and_then(|pointer| root.pointer(pointer)).is_some_and(|target| fits(target, levels))
        }
        "$dynamicRef" | "$recursiveRef" => false,
        "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => fits(value, levels),
        "dependencies" | "dependentSchemas" => children(value).all(|part| fits(part, levels)),
        "properties" | "patternProperties" => levels == 0 || children(value).all(|part| fits(part, levels - 1)),
        "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames" => levels == 0 || fits(value, levels - 1),
        _ => true,
    })
}

/// Not so a pattern that ran out of time, or a null that OpenAPI's `nullable` allows.
fn is_certain(schema: &Value, error: &ValidationError) -> bool {
    let owner = error.schema_path().as_str().rsplit_once('/').and_then(|(owner, _)| schema.pointer(owner));
    let is_excused = error.instance().is_null() && owner.is_some_and(|owner| owner["nullable"] == true);
    !is_excused && !matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. })
}

/// The value itself is left out, since it may be long or secret.
fn describe(error: &ValidationError) -> String {
    let mut problem = error.masked_with("the value").to_string();
    if let ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } = error.kind() {
        let reasons = context.iter().filter_map(|form| form.first()).take(PROBLEMS_NAMED);
        let reasons: Vec<String> = reasons.map(|reason| reason.masked_with("the value").to_string()).collect();
        problem = format!("it fits no allowed form ({})", reasons.join(", or "));
    }
    format!("at `arguments{:.200}`: {problem:.300}", error.instance_path().as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn problems(schema: &Value, arguments: &Value) -> Vec<String> {
        Validators::default().problems(schema, arguments)
    }

    /// Definitions that each apply the next `width` times. The last wants a number.
    fn chain(length: usize, width: usize) -> Value {
        let link = |at: usize| json!({ "anyOf": vec![json!({ "$ref": format!("#/$defs/{}", at + 1) }); width] });
        let links = (0..length).map(link).chain([json!({ "type": "number" })]);
        json!({ "$ref": "#/$defs/0", "$defs": links.enumerate().map(|(at, link)| (at.to_string(), link)).collect::<Value>() })
    }

    #[test]
    fn each_dialect_takes_one_value_and_refuses_another() {
        let cases = json!([
            [{ "prefixItems": [{ "type": "string" }], "items": false }, ["a"], ["a", 1]],
            [{ "items": [{ "type": "string" }] }, ["a", 1], [1]],
            [{ "minimum": 1, "exclusiveMinimum": true }, 2, 1],
            [{ "$schema": "http://json-schema.org/draft-07/schema#", "type": "string", "format": "uri" }, "not one", 1],
            [{ "properties": { "a": { "type": "string", "nullable": true } } }, { "a": null }, { "a": 1 }],
            [{ "pattern": r"^(?!x)\w\d$" }, "a1", "x1"],
            [{ "allOf": [{ "properties": { "a": true } }], "unevaluatedProperties": false }, { "a": 1 }, { "b": 1 }],
            [{ "type": "object", "properties": { "next": { "$ref": "#" } } }, { "next": {} }, { "next": { "next": 1 } }],
            [chain(30, 1), 1, "a"],
        ]);
        let validators = Validators::default();
        for case in children(&cases) {
            assert_eq!(validators.problems(&case[0], &case[1]), [""; 0], "{case}");
            assert_eq!(validators.problems(&case[0], &case[2]).len(), 1, "{case}");
        }
    }

    #[test]
    fn a_problem_names_its_place_and_cause_but_not_the_value() {
        let optional = json!({ "anyOf": [{ "type": "integer" }, { "type": "null" }] });
        let schema = json!({ "properties": { "to": { "items": { "type": "string" } }, "pin": optional } });
        assert_eq!(
            problems(&schema, &json!({ "to": ["a", 1] })),
            [r#"at `arguments/to/1`: the value is not of type "string""#]
        );
        let said = problems(&schema, &json!({ "pin": "hunter2" })).concat();
        assert!(said.contains(r#""integer", or"#) && !said.contains("hunter2"), "{said}");
    }

    #[test]
    fn what_cannot_be_judged_in_bounds_is_left_to_the_upstream() {
        let rebased = json!({ "$id": "inner.json", "$ref": "#/$defs/a", "$defs": { "a": false } });
        for schema in [
            json!({ "$ref": "other.json" }),
            json!({ "type": "text" }),
            json!({ "pattern": r"^(a*)*\1b$" }),
            json!({ "anyOf": [{ "$ref": "#" }, { "$ref": "#" }] }),
            json!({ "allOf": [rebased], "$defs": { "a": true } }),
            chain(30, 2),
            chain(2000, 1),
        ] {
            assert_eq!(problems(&schema, &json!("a".repeat(60))), [""; 0], "{schema}");
        }
        let mut deep = chain(2000, 1);
        deep["properties"] = json!({ "unused": { "$ref": deep.as_object_mut().unwrap().remove("$ref") } });
        deep["required"] = json!(["a"]);
        assert_eq!(problems(&deep, &json!({})).len(), 1);
    }
}
