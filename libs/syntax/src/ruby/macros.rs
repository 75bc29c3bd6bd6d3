//! Calls that declare: `attr_reader`, Rails's associations, scopes and callbacks, and the blocks of RSpec and Minitest.

use super::declarations::{in_singleton, key};
use super::{block_of, constants, named, option, word, words};
use crate::facts::{DefId, Expr, ExprId, NodeKind, Role, SiteKind, Span, Strength, Traits, pascal_case};
use crate::frameworks::rows::is_among;
use crate::frameworks::singular;
use crate::semantics::member;
use crate::tree::{Node, one_line};
use crate::walk::{Function, NOTHING, PLAIN, Place, UNKNOWN, Walker};

const TITLE_BYTES: usize = 120;
const GROUPS: &str = "describe context feature shared_examples shared_examples_for shared_context";
const EXAMPLES: &str = "it specify scenario example test";
/// Their arguments, and their options in [`METHOD_OPTIONS`], are names of methods.
const NAMERS: &str = "helper_method module_function private protected public validate validates validates_presence_of";
const METHOD_OPTIONS: [&str; 5] = ["if", "unless", "only", "except", "with"];

/// None if `node` is an ordinary call.
pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let (verb, first) = (node.field_text("method"), node.inside("arguments").next());
    if !matches!(node.field_text("receiver"), "" | "RSpec") {
        return None;
    }
    let in_class = walker.owner().role == Role::Class;
    match verb {
        "require_relative" => {
            let path = first.and_then(word)?;
            let module = walker.module(&["./", path].concat());
            walker.settle(path);
            walker.imported(module, node);
        }
        _ if node.field("block").is_some() && (is_among(GROUPS, verb) || is_among(EXAMPLES, verb)) => {
            test_block(walker, node, verb)?
        }
        "let" | "let!" | "subject" => {
            let name = first.map_or(Some("subject"), word)?;
            let helper = define(walker, node, name, node.field("block")?, Traits::KEYED);
            bind_helper(walker, name, helper);
        }
        "before" | "after" | "around" | "setup" | "teardown" if walker.here.owner != DefId::default() => {
            let hook = define(walker, node, &format!("<{verb}>"), node.field("block")?, Traits::SET_UP);
            walker.site(SiteKind::Use, hook, node);
        }
        _ if !in_class => return None,
        "attr_reader" | "attr" => accessors(walker, node, true, false),
        "attr_writer" => accessors(walker, node, false, true),
        "attr_accessor" => accessors(walker, node, true, true),
        "class_attribute" | "cattr_accessor" | "mattr_accessor" | "cattr_reader" | "mattr_reader" => {
            named(node).for_each(|name| accessor(walker, node, name, UNKNOWN, true));
            return None;
        }
        "alias_method" => alias(walker, node, named(node).next()?, named(node).nth(1)?),
        "define_method" => {
            let name = first.and_then(word)?;
            let method = define(walker, node, name, node.field("block")?, Traits::METHOD);
            let key = key(walker, name);
            walker.bind(&key, method, Strength::Item);
        }
        "class_methods" => block_of(node).for_each(|it| _ = in_singleton(walker, |walker| walker.walk(it))),
        "scope" => scope(walker, node)?,
        "belongs_to" | "has_one" | "has_many" | "has_and_belongs_to_many" => {
            association(walker, node, verb, first.and_then(word)?);
            return None;
        }
        "delegate" => delegate(walker, node)?,
        _ if is_among(NAMERS, verb)
            || ["before_", "after_", "around_", "skip_", "rescue_from"].iter().any(|it| verb.starts_with(it)) =>
        {
            let options = METHOD_OPTIONS.iter().filter_map(|key| option(node, key)).flat_map(words);
            named(node).chain(options).for_each(|name| _ = walker.member(walker.here.this, name));
            return None;
        }
        _ => return None,
    }
    walker.settle(verb);
    Some(NOTHING)
}

/// Defines a function whose code is `block`.
fn define(walker: &mut Walker, call: Node, name: &str, block: Node, traits: Traits) -> ExprId {
    let (parameters, body) = (block.field("parameters"), block.field("body"));
    let body = if block.is("lambda") { body.and_then(|it| it.field("body")) } else { body };
    let function = Function { outer: call, name, parameters, body, gives_body: true, ..Function::new(block) };
    walker.function(function.with(traits, true), |_| {})
}

/// Binds a method of a group of examples. Other files may share the group, so it is no local.
pub fn bind_helper(walker: &mut Walker, name: &str, helper: ExprId) {
    if let Expr::Def(def) = walker.expr(helper) {
        walker.facts.def_mut(def).traits |= Traits::KEYED;
    }
    walker.bind(name, helper, Strength::Item);
}

fn test_block(walker: &mut Walker, node: Node, verb: &str) -> Option<()> {
    let (first, block) = (node.inside("arguments").next(), node.field("block")?);
    let title = first.map_or(format!("<{verb}>"), |it| one_line(it.text().trim_matches(['"', '\'', ':']), TITLE_BYTES));
    let function = Function { outer: node, name: &title, gives_body: false, ..Function::new(block) };
    let prepare = |walker: &mut Walker| {
        let described = node.inside("arguments").map(|it| walker.walk(it)).collect::<Vec<_>>();
        if first.is_some_and(constants::is_path) {
            let instance = walker.instance(described[0], Vec::new());
            for (name, result) in [("described_class", described[0]), ("subject", instance)] {
                let giver = walker.facts.expr(Expr::Signature { parameters: Default::default(), result });
                // A subject that is written takes the place of this one.
                walker.bind(name, giver, Strength::Type);
            }
        }
    };
    let test = walker.function(function.with(Traits::TEST, is_among(EXAMPLES, verb)), prepare);
    walker.site(SiteKind::Use, test, node);
    Some(())
}

/// Declares the field `name`, written in `call`, with a method that gives `value` and perhaps one that sets it.
pub fn accessor(walker: &mut Walker, call: Node, name: &str, value: ExprId, writes: bool) {
    let span = if named(call).count() > 1 { walker.span_of(name) } else { None };
    let Some(field) = declare(walker, call, span.unwrap_or(call.span()), name) else { return };
    let key = key(walker, name);
    bind_accessor(walker, &key, field, Vec::new(), value);
    if writes {
        bind_accessor(walker, &[&key, member::SETTER].concat(), field, vec![UNKNOWN], value);
    }
}

fn declare(walker: &mut Walker, call: Node, span: Span, name: &str) -> Option<DefId> {
    walker.claim(name);
    walker.declaring_part(call, span, NodeKind::Field, |walker| walker.symbol(name))
}

pub fn bind_accessor(walker: &mut Walker, key: &str, field: DefId, parameters: Vec<ExprId>, result: ExprId) {
    let signature = Expr::Signature { parameters: walker.list(parameters), result };
    let (signature, members) = (walker.facts.expr(signature), walker.owner().scope);
    walker.bind_symbol(members, key, signature, Strength::Item, Some(field));
}

/// The accessors of the instance variables that `call` names.
pub fn accessors(walker: &mut Walker, call: Node, reads: bool, writes: bool) {
    for (written, name) in call.inside("arguments").filter_map(|it| Some((it, word(it)?))) {
        let variable = walker.facts.member(walker.here.this, &["@", name].concat());
        let value = if writes { walker.facts.union(&[variable, UNKNOWN]) } else { variable };
        let Some(field) = declare(walker, call, written.span(), name) else { continue };
        walker.site(SiteKind::Use, variable, written);
        let key = key(walker, name);
        if reads {
            bind_accessor(walker, &key, field, Vec::new(), value);
        }
        if writes {
            bind_accessor(walker, &[&key, member::SETTER].concat(), field, vec![UNKNOWN], value);
        }
    }
}

/// `new` is another name for the method `old`.
pub fn alias(walker: &mut Walker, node: Node, new: &str, old: &str) {
    let key = key(walker, old);
    let method = walker.facts.member(walker.here.this, &key);
    walker.refer(method, old);
    if walker.owner().role == Role::Class {
        let result = walker.facts.expr(Expr::Call { callee: method, arguments: Default::default() });
        declare(walker, node, node.span(), new).into_iter().for_each(|field| {
            let key = super::declarations::key(walker, new);
            bind_accessor(walker, &key, field, Vec::new(), result)
        });
    }
}

/// `scope :active, -> { … }` is a method of the class that gives a relation. A relation is taken to be its class.
fn scope(walker: &mut Walker, node: Node) -> Option<()> {
    let (name, body) = (named(node).next()?, node.inside("arguments").nth(1)?);
    let body = body.field("block").unwrap_or(body);
    let method = in_singleton(walker, |walker| define(walker, node, name, body, Traits::METHOD | Traits::CLASS_METHOD));
    if let Expr::Def(def) = walker.expr(method) {
        walker.facts.def_mut(def).result = Some(walker.facts.expr(Expr::TypeOf(walker.here.this)));
    }
    walker.bind(&[member::OF_CLASS, name].concat(), method, Strength::Item);
    Some(())
}

fn association(walker: &mut Walker, node: Node, verb: &str, name: &str) {
    let is_many = verb.ends_with("many");
    let related = option(node, "source").and_then(word).unwrap_or(name);
    let implied = pascal_case(&if is_many { singular(related) } else { related.to_owned() });
    let class = match option(node, "class_name").and_then(word) {
        _ if option(node, "polymorphic").is_some() => UNKNOWN,
        Some(written) => constants::named(walker, written),
        None => {
            let class = constants::named(walker, &implied);
            walker.site(SiteKind::Use, class, node)
        }
    };
    let value = if is_many { class } else { walker.instance(class, Vec::new()) };
    accessor(walker, node, name, value, true);
    option(node, "through").and_then(word).map(|through| walker.member(walker.here.this, through));
}

/// `delegate :title, to: :story`.
fn delegate(walker: &mut Walker, node: Node) -> Option<()> {
    let target = option(node, "to").and_then(word).filter(|_| option(node, "prefix").is_none())?;
    let holder = walker.member(walker.here.this, target);
    let holder = match target.starts_with('@') {
        true => holder,
        false => walker.facts.expr(Expr::Call { callee: holder, arguments: Default::default() }),
    };
    for name in named(node) {
        let method = walker.member(holder, name);
        let result = walker.facts.expr(Expr::Call { callee: method, arguments: Default::default() });
        let place = Place { is_public: true, ..walker.here };
        walker.within(place, |walker| {
            accessor(walker, node, name, if name.ends_with('?') { PLAIN } else { result }, false)
        });
    }
    Some(())
}
