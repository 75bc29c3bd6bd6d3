//! The members of values, wherever they are declared.

use std::rc::Rc;

use sightline_syntax::facts::{Expr, ExprId, ExtensionKind, Role, ScopeId, Space, Traits};
use sightline_syntax::semantics::{ANY_TYPE, STANDARD, member};
use sightline_syntax::{FileId, Module};
use xxhash_rust::xxh3::xxh3_64;

use super::END;
use crate::link::evaluate::Evaluator;
use crate::link::overloads::UNSURE;
use crate::link::source_file::{is_prelude, is_stub};
use crate::link::value::*;

/// A scope that holds members of a class.
#[derive(Clone, Copy)]
pub struct Part {
    pub file: FileId,
    pub scope: ScopeId,
    /// The class that this part declares, or else the base that it gives.
    pub declares: Result<DefRef, Option<ExprId>>,
}

impl<'p> Evaluator<'p> {
    /// The member `name` of whichever of `owners` have one, as `asker` sees it.
    pub fn members(&mut self, asker: FileId, owners: Values, name: &str, space: Space) -> Values {
        let (mut found, mut lacking) = (Values::default(), Values::default());
        for owner in owners {
            match self.find(asker, owner, name, space) {
                Some(own) => found.merge(own),
                None => lacking.add(owner),
            }
        }
        let is_described = !lacking.is_empty() && found.iter().any(|it| self.home(*it).is_some_and(is_stub));
        let (is_found, is_open) = (!found.is_empty(), self.semantics(asker).open_objects);
        for owner in lacking {
            found.merge(match owner {
                Value::External(node, _) if is_described => Value::External(node, Shape::Described).into(),
                // A stub does not list every member, so another type's is the one.
                Value::Instance(class, _) if is_found && is_stub(class.file) => continue,
                _ if is_found && !is_open && owner != Value::Unknown => continue,
                _ => self.undeclared(asker, owner, name, space),
            });
        }
        found
    }

    /// A member that no source file declares: a library's, or one that cannot be told.
    fn undeclared(&mut self, asker: FileId, owner: Value, name: &str, space: Space) -> Values {
        let semantics = self.semantics(asker);
        match owner {
            Value::Nothing => return Values::default(),
            Value::External(node, shape @ (Shape::Module | Shape::Other)) => {
                return self.of_library(asker, node, shape.member(name), name, space);
            }
            Value::External(node, shape) => Value::External(node, shape.member(name)),
            Value::Module(module) if matches!(&self.lookups.modules[module as usize].0, Module::Namespace(it) if it == STANDARD) => {
                if name.starts_with(char::is_uppercase) { self.foreign(name) } else { owner }
            }
            // As in `Base.call(this)`.
            Value::Class(_) | Value::Module(_) if semantics.invokers.contains(&name) => {
                return self.whole_export(asker, owner).flat_map(|called| match called {
                    Value::Class(class) => self.constructors(Receiver::Instance(class, FrameId::default())).unwrap_or(Value::Unknown.into()),
                    other => other.into(),
                });
            }
            Value::Function(..) | Value::Method(..) | Value::Signature(..) if semantics.invokers.contains(&name) => owner,
            Value::Class(class) | Value::Instance(class, _) | Value::Super(class, _) => {
                return self.undeclared_in_class(asker, class, matches!(owner, Value::Super(..)), name);
            }
            Value::Collection(collection) => match self.rules(collection.context.file).accessor(name) {
                Some(accessor) => Value::Accessor(collection, accessor),
                None => Value::Builtin,
            },
            Value::Function(..) | Value::Method(..) if semantics.open_objects => Value::Unknown,
            Value::Plain | Value::Str(..) | Value::Int(_) if semantics.plain_data_stays_plain => Value::Plain,
            Value::Function(..) | Value::Method(..) | Value::Signature(..) | Value::Generator(_) => Value::Builtin,
            Value::Plain | Value::Str(..) | Value::Int(_) | Value::Builtin | Value::Foreign(_) => Value::Builtin,
            Value::Resource(_) => owner,
            _ => Value::Unknown,
        }
        .into()
    }

    fn undeclared_in_class(&mut self, asker: FileId, class: DefRef, is_super: bool, name: &str) -> Values {
        let ancestry = self.ancestry(class);
        let library = ancestry.external.map(|node| Value::External(node, Shape::Attribute));
        if self.semantics(asker).open_objects {
            return library.filter(|_| is_super).into_iter().chain([Value::Unknown]).collect();
        }
        if let Some([Value::Class(root)]) = self.standard(asker, "Object", Space::Type).as_deref()
            && let Some(member) =
                self.inherited(Receiver::Instance(*root, FrameId::default()), None, name, Space::Method)
        {
            return member;
        }
        library.unwrap_or(if ancestry.is_library_made { Value::Builtin } else { Value::Unknown }).into()
    }

    /// What a module gave to `module.exports`; anything else as it is.
    pub fn whole_export(&mut self, asker: FileId, value: Value) -> Values {
        let whole = self.module_file(value).and_then(|_| self.member_value(asker, value, member::CALL, Space::Value));
        whole.unwrap_or(value.into())
    }

    /// The value of a member that `owner` has.
    pub fn member_value(&mut self, asker: FileId, owner: Value, name: &str, space: Space) -> Option<Values> {
        self.find(asker, owner, name, space).map(|found| self.read(found))
    }

    pub fn find(&mut self, asker: FileId, owner: Value, name: &str, space: Space) -> Option<Values> {
        let own = match owner {
            Value::Module(module) => return self.in_module(module, name, space),
            Value::Record(context, scope) => return self.in_scope(context, scope, name, END, space),
            Value::Class(class) if self.def(class).traits.contains(Traits::ALIAS) => {
                let aliased = self.evaluate_all(Context::of(class.file), self.def(class).result);
                return aliased.into_iter().filter(|value| *value != owner).find_map(|value| {
                    self.bounded(|this| this.find(asker, value, name, space).unwrap_or_default()).any()
                });
            }
            Value::Class(class) => return self.class_member(class, name, space),
            Value::Super(class, receiver) => return self.inherited(receiver, Some(class), name, space),
            Value::Instance(class, frame) => self.instance_member(asker, Receiver::Instance(class, frame), name, space),
            Value::Collection(collection) => self.literal_member(asker, collection, name, space),
            _ => None,
        };
        own.or_else(|| self.extension_methods(asker, owner, name))
    }

    fn class_member(&mut self, class: DefRef, name: &str, space: Space) -> Option<Values> {
        let receiver = Receiver::Class(class);
        let own = self.semantics(class.file).class_methods_apart.then(|| [member::OF_CLASS, name].concat());
        own.and_then(|own| self.inherited(receiver, None, &own, space))
            .or_else(|| self.inherited(receiver, None, name, space))
    }

    /// The method that stands for the property `name`, where the language of `asker` reads getters so.
    pub(super) fn getter(&mut self, asker: FileId, receiver: Receiver, name: &str, space: Space) -> Option<Values> {
        let is_property = space == Space::Value && self.semantics(asker).getters_are_properties;
        let getter = is_property.then(|| self.rules(asker).getter(name))??;
        let methods = self.methods(receiver, &getter)?.into_iter();
        let is_getter = |method: &Value| {
            method
                .callable()
                .is_some_and(|it| self.def(it).parameters.is_empty() && !self.semantics(it.file).getters_are_properties)
        };
        methods.filter(is_getter).collect::<Values>().any()
    }

    fn instance_member(&mut self, asker: FileId, receiver: Receiver, name: &str, space: Space) -> Option<Values> {
        let getter = self.getter(asker, receiver, name, space);
        getter.or_else(|| self.inherited(receiver, None, name, space)).or_else(|| {
            let targets = self.inherited(receiver, None, member::TARGET, Space::Value)?;
            let targets = self.read(targets);
            self.bounded(|this| this.members(asker, targets, name, space)).any()
        })
    }

    fn literal_member(&mut self, asker: FileId, collection: Collection, name: &str, space: Space) -> Option<Values> {
        let (context, facts) = (collection.context, self.facts(collection.context.file));
        match facts.expr(collection.expr) {
            Expr::Mapping(entries) if self.semantics(context.file).keys_are_members => {
                facts.list(entries).as_chunks().0.iter().rev().find_map(|[key, value]| match facts.expr(key.value()) {
                    Expr::Str(key) if facts.text(key) == name => Some(match facts.expr(value.value()) {
                        // The shorthand `{ name }` passes a declaration on, as an export does.
                        Expr::Name { name, .. } if name == key => self.look_up(context, value.value(), Space::Value),
                        _ => self.evaluate(context, value.value()),
                    }),
                    // An entry with no key is an object that is spread into this one.
                    Expr::Nothing => {
                        let spread = self.evaluate(context, value.value());
                        self.bounded(|this| spread.flat_map(|it| this.find(asker, it, name, space).unwrap_or_default()))
                            .any()
                    }
                    _ => None,
                })
            }
            Expr::Sequence(_) => {
                let array = self.as_array(collection)?;
                self.find(asker, array, name, space)
            }
            _ => None,
        }
    }

    /// A literal list as an instance of the prelude's array, whose type argument is its first item.
    pub fn as_array(&mut self, Collection { context, expr, .. }: Collection) -> Option<Value> {
        let Expr::Sequence(list) = self.facts(context.file).expr(expr) else { return None };
        let array =
            self.standard(context.file, self.semantics(context.file).array, Space::Type)?.first()?.callable()?;
        Some(Value::Instance(array, self.type_frame(array, Arguments { caller: context, list })))
    }

    pub fn constructors(&mut self, receiver: Receiver) -> Option<Values> {
        self.methods(receiver, self.semantics(receiver.class().file).constructor)
    }

    /// The functions that the receiver's class, or its nearest ancestor, has as `name`.
    pub fn methods(&mut self, receiver: Receiver, name: &str) -> Option<Values> {
        let space = if self.semantics(receiver.class().file).follows_values { Space::Value } else { Space::Method };
        let found = self.inherited(receiver, None, name, space)?;
        found.into_iter().filter(|it| matches!(it, Value::Function(..) | Value::Method(..))).collect::<Values>().any()
    }

    /// Looks `name` up along the receiver's ancestry, starting past `after` if given.
    pub fn inherited(&mut self, receiver: Receiver, after: Option<DefRef>, name: &str, space: Space) -> Option<Values> {
        let (ancestry, semantics) = (self.ancestry(receiver.class()), self.semantics(receiver.class().file));
        let skipped = ancestry.classes.iter().position(|class| Some(*class) == after).map_or(0, |index| index + 1);
        let overloads = semantics.overloads && name != semantics.constructor;
        let mut found = Values::default();
        for class in &ancestry.classes[skipped..] {
            let own = self.own_members(*class, receiver, name, space);
            if own.is_empty() {
                continue;
            }
            found = if overloads { self.with_overloads(found, own) } else { self.with_inherited(found, own) };
            // Its library made the call before the stub did.
            if let Some(node) =
                ancestry.external.filter(|_| is_stub(class.file) && (after.is_some() || !semantics.open_objects))
            {
                found.add(Value::External(node, Shape::Described));
            }
            let may_overload = |it: &Value| {
                overloads && matches!(it, Value::Method(..) | Value::Function(..)) && !self.is_property(*it)
            };
            if !found.iter().all(|it| may_overload(it) || self.is_stored(*it) || self.is_placeholder(*it)) {
                break;
            }
        }
        found.any()
    }

    fn with_overloads(&mut self, nearer: Values, farther: Values) -> Values {
        let is_hidden = |far: &Value| {
            far.callable().is_none_or(|far| {
                self.def(far).traits.contains(Traits::PRIVATE)
                    || nearer.iter().filter_map(|it| it.callable()).any(|near| self.overrides(near, far))
            })
        };
        let added: Values = farther.into_iter().filter(|far| nearer.is_empty() || !is_hidden(far)).collect();
        nearer.with(added)
    }

    /// A field that a subclass stores is the same field of the instance as its ancestor's.
    fn with_inherited(&mut self, nearer: Values, farther: Values) -> Values {
        if nearer.iter().all(|it| self.is_placeholder(*it)) {
            return nearer.with(farther);
        }
        let follows_values =
            nearer.first().and_then(|it| self.home(*it)).is_some_and(|file| self.semantics(file).follows_values);
        if !follows_values && !farther.iter().any(|it| self.is_stored(*it)) {
            return farther;
        }
        let overridden = farther.into_iter().filter_map(|far| match far {
            Value::Variable(variable) => Some(Value::Variable(Variable { is_overridden: true, ..variable })),
            other => Some(other).filter(|it| self.is_property(*it)),
        });
        nearer.with(overridden.collect::<Values>())
    }

    /// Whether only methods give the field its values.
    fn is_stored(&self, found: Value) -> bool {
        matches!(found, Value::Variable(it) if self.facts(it.context.file).bindings_from(it.first).iter().all(|it| it.is_stored))
    }

    /// `name = None` only holds the place for a value that comes from elsewhere.
    fn is_placeholder(&self, found: Value) -> bool {
        let Value::Variable(Variable { context, first, .. }) = found else { return false };
        let facts = self.facts(context.file);
        self.semantics(context.file).open_objects
            && facts.bindings_from(first).iter().all(|it| facts.expr(it.value) == Expr::Nothing)
    }

    fn own_members(&mut self, class: DefRef, receiver: Receiver, name: &str, space: Space) -> Values {
        let (mut found, overloads) = (Values::default(), self.semantics(class.file).overloads);
        let own = Part { file: class.file, scope: self.def(class).scope, declares: Ok(class) };
        found.merge(self.in_part(own, receiver, name, space));
        if found.is_empty() || overloads {
            for part in self.other_parts(class, name).iter() {
                if found.is_empty() || overloads {
                    found.merge(self.in_part(*part, receiver, name, space));
                }
            }
        }
        found
    }

    fn in_part(&mut self, part: Part, receiver: Receiver, name: &str, space: Space) -> Values {
        if self.facts(part.file).first_binding(part.scope, name).is_none() {
            return Values::default();
        }
        let context = Context { file: part.file, frame: self.view(receiver) };
        let found = self.bound(context, part.scope, name, END, space).unwrap_or_default();
        found.into_iter().map(|member| self.bind_to(receiver, member)).collect()
    }

    /// A class's function as it is reached through `receiver`.
    pub(super) fn bind_to(&self, receiver: Receiver, member: Value) -> Value {
        let Value::Function(function, _) = member else { return member };
        let traits = self.def(function).traits;
        match receiver {
            _ if traits.contains(Traits::CLASS_METHOD) => Value::Method(function, Receiver::Class(receiver.class())),
            Receiver::Instance(..) if !traits.contains(Traits::EXTENSION) => Value::Method(function, receiver),
            _ => Value::Function(function, FrameId::default()),
        }
    }

    /// The scopes outside the class's own that give it `member`, which may also stand for any member or for bases.
    pub fn other_parts(&mut self, class: DefRef, member: &str) -> Rc<[Part]> {
        let key = (class, xxh3_64(member.as_bytes()));
        if let Some(known) = self.lookups.parts.get(&key) {
            return known.clone();
        }
        self.lookups.parts.insert(key, Rc::default());
        let (facts, def, mut parts) = (self.facts(class.file), self.def(class), Vec::new());
        let partial = facts.extensions.iter().find(|it| it.kind == ExtensionKind::Part && it.scope == def.scope);
        let (kind, name) = partial.map_or((ExtensionKind::Members, def.name), |it| (it.kind, it.name));
        let name = facts.text(name);
        let files = self.semantics(class.file).extension_key(self.manifest.path_of(class.file), name, member);
        let files = if is_prelude(class.file) { vec![class.file].into() } else { self.manifest.offering(&files) };
        for file in files.iter().copied() {
            let facts = self.facts(file);
            for extension in facts.extensions.iter().filter(|it| it.kind == kind && facts.text(it.name) == name) {
                let targets = self.evaluate(Context::of(file), extension.target);
                let declares = match targets[..] {
                    [Value::Class(other)] if kind == ExtensionKind::Part && other != class => Ok(other),
                    _ if kind == ExtensionKind::Members && targets.contains(&Value::Class(class)) => {
                        Err(extension.base)
                    }
                    _ => continue,
                };
                parts.push(Part { file, scope: extension.scope, declares });
            }
        }
        // A type's own methods come before those of the traits that it implements.
        parts.sort_by_key(|part| matches!(part.declares, Err(Some(_))));
        let parts: Rc<[Part]> = parts.into();
        self.lookups.parts.insert(key, parts.clone());
        parts
    }

    /// The extension methods in scope in `asker` that take `owner` as their receiver.
    fn extension_methods(&mut self, asker: FileId, owner: Value, name: &str) -> Option<Values> {
        let semantics = Some(self.semantics(asker)).filter(|semantics| semantics.extension_methods)?;
        let mut found = Values::default();
        for file in self.manifest.offering(&semantics.extension_key("", ANY_TYPE, name)).iter().copied() {
            let facts = self.facts(file);
            for extension in
                facts.extensions.iter().filter(|it| it.kind == ExtensionKind::Method && facts.text(it.name) == name)
            {
                let Expr::Def(method) = facts.expr(extension.base.unwrap_or_default()) else { continue };
                if file != asker && facts.def(method).traits.contains(Traits::PRIVATE) {
                    continue;
                }
                let holder = DefRef { file, def: facts.def(method).parent };
                let wanted = self.evaluate(Context::of(file), extension.target);
                let takes_any = wanted[..] == [Value::Unknown] && !matches!(owner, Value::Unknown | Value::Nothing);
                // One that no class holds is imported by its own name.
                let named =
                    if facts.def(holder.def).role == Role::File { DefRef { file, def: method } } else { holder };
                if (takes_any || self.fit(asker, &owner.into(), &wanted) > UNSURE) && self.sees(asker, named) {
                    found.add(Value::Method(DefRef { file, def: method }, Receiver::Class(holder)));
                }
            }
        }
        found.any()
    }

    /// Whether the simple name of `class` means it, or another part of it, somewhere in `file`.
    fn sees(&mut self, file: FileId, class: DefRef) -> bool {
        let (facts, name) = (self.facts(file), self.name_of(class));
        let full_name = |this: &Self, class: DefRef| {
            let facts = this.facts(class.file);
            facts
                .extensions
                .iter()
                .find(|it| it.kind == ExtensionKind::Part && it.scope == this.def(class).scope)
                .map(|it| facts.text(it.name))
        };
        let space = if self.def(class).role == Role::Function { Space::Method } else { Space::Type };
        facts.packages.iter().any(|package| {
            let found = self.in_scopes(Context::of(file), package.scope, name, END, space).unwrap_or_default();
            let is_it = |other: DefRef| {
                other == class || full_name(self, class).is_some_and(|it| Some(it) == full_name(self, other))
            };
            found.iter().filter_map(|it| it.callable()).any(is_it)
        })
    }
}
