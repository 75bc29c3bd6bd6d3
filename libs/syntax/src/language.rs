//! What a language tells the indexer and the linker.

use std::borrow::Cow;

use crate::facts::{Accessor, DefId, Facts, Protocol, Space};
use crate::layout::Layout;
use crate::semantics::Semantics;
use crate::tree::Tree;

pub static LANGUAGES: &[&dyn Language] = &[
    &crate::python::PYTHON,
    &crate::python::Notebook,
    &crate::template::Template,
    &crate::sql::Sql,
    &crate::sql::Prisma,
    &crate::protobuf::Protobuf,
    &crate::openapi::OpenApi,
    &crate::typescript::TYPESCRIPT,
    &crate::typescript::TSX,
    &crate::typescript::JAVASCRIPT,
    &crate::typescript::components::VUE,
    &crate::typescript::components::SVELTE,
    &crate::java::JAVA,
    &crate::go::GO,
    &crate::csharp::CSHARP,
    &crate::rust::RUST,
    &crate::kotlin::KOTLIN,
    &crate::php::BLADE,
    &crate::php::PHP,
    &crate::ruby::RUBY,
    &crate::ruby::ERB,
    &crate::cpp::SOURCE,
    &crate::cpp::HEADER,
    &crate::cpp::CompileCommands,
    &crate::config::NODE_PROJECT,
    &crate::config::GO_MODULE,
    &crate::config::GO_WORKSPACE,
    &crate::config::CARGO_MANIFEST,
];

pub fn language_of(path: &str) -> Option<&'static dyn Language> {
    LANGUAGES.iter().copied().find(|language| language.reads(path))
}

pub fn language_named(name: &str) -> Option<&'static dyn Language> {
    LANGUAGES.iter().copied().find(|language| language.name() == name)
}

#[derive(Debug, thiserror::Error)]
pub enum ExtractError {
    #[error("the parser took too long")]
    Stalled,
    #[error("{0}")]
    Malformed(String),
}

/// A file of the revision being linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// The revision being linked. It notes every question, so a file is linked again when an answer changes.
pub trait Manifest {
    fn file(&self, path: &str) -> Option<FileId>;
    /// The files whose [`Rules::provides`] lists `key`, in path order.
    fn providers(&self, key: &str) -> Cow<'_, [FileId]>;
    fn is_provided(&self, key: &str) -> bool;
    fn path(&self, file: FileId) -> &str;
    fn facts(&self, file: FileId) -> &Facts;
}

/// Where an import leads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Module {
    File(FileId),
    /// Several files whose top levels are one to their users, as a framework's settings are.
    Group(Vec<FileId>),
    /// A folder, package or namespace with no file of its own. The language gives the name its meaning.
    Namespace(String),
    /// A library outside the source, by its dotted name.
    External(String),
    /// Inside the source by the look of it, but not there.
    Missing,
}

pub trait Language: Sync {
    fn name(&self) -> &'static str;

    /// Raise it whenever `extract` would give other facts for the same bytes.
    fn version(&self) -> u32;

    fn reads(&self, path: &str) -> bool;

    /// The text that the facts' lines and offsets refer to.
    fn text<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        crate::text::decode(bytes)
    }

    /// Facts depend on the bytes alone, never on the path, so that copies and renames share them.
    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError>;

    /// The syntax tree of `text`, if the language has a grammar.
    fn tree<'a>(&'a self, _text: &'a str) -> Option<Tree<'a>> {
        None
    }

    fn rules(&self) -> &'static dyn Rules {
        &NoRules
    }

    fn semantics(&self) -> &'static Semantics {
        &Semantics::DEFAULT
    }

    fn layout(&self) -> Layout {
        Layout::BRACES
    }
}

/// How a language's names and modules work, for the linker.
pub trait Rules: Sync {
    /// The module that `name` means in `file` when no scope binds it.
    fn global(&self, _name: &str, _space: Space, _file: FileId, _manifest: &dyn Manifest) -> Option<Module> {
        None
    }

    /// The module and the export that `name` means in `file`, if a framework imports it there unasked.
    fn implied_import<'a>(&self, _name: &'a str, _file: FileId, _: &dyn Manifest) -> Option<(Module, &'a str)> {
        None
    }

    /// Which of the `files` that declare a name in one namespace `asker` means. Those of its own build module share
    /// the most folders with it.
    fn meant(&self, files: &[FileId], asker: FileId, manifest: &dyn Manifest) -> Vec<FileId> {
        crate::paths::nearest_of(files, asker, manifest).to_vec()
    }

    /// The method that reading the property `name` runs, if a class has it.
    fn getter(&self, _name: &str) -> Option<String> {
        None
    }

    /// The keys under which other files find this one through [`Manifest::providers`].
    fn provides(&self, _path: &str, _facts: &Facts) -> Vec<String> {
        Vec::new()
    }

    /// Resolves an [`Expr::Module`](crate::facts::Expr::Module) written in `importer`.
    fn import(&self, _specifier: &str, _importer: FileId, _manifest: &dyn Manifest) -> Module {
        Module::Missing
    }

    /// The module called `name` inside `parent`, for a name that `parent` does not bind itself.
    fn submodule(&self, _parent: &Module, _name: &str, _manifest: &dyn Manifest) -> Option<Module> {
        None
    }

    /// Whether `name` needs no import, so that calling it is no gap.
    fn is_builtin(&self, _name: &str) -> bool {
        false
    }

    /// The two parts of the id of the node for a module outside the source, or for a `symbol` of it.
    fn library<'a>(&self, module: &'a str, symbol: Option<&'a str>) -> (&'a str, &'a str) {
        (module, symbol.unwrap_or(module))
    }

    /// One of the [`stems`](crate::paths::stems) of the file that `specifier` leads to, if the text alone tells.
    fn stem_of_import(&self, _specifier: &str, _importer: &str) -> Option<String> {
        None
    }

    /// Other words by which frameworks know a member, as `phone` is for `getPhone`.
    fn spellings(&self, _member: &str, _is_field: bool) -> Vec<String> {
        Vec::new()
    }

    /// Adds what follows from where the file lies, such as the route that a framework serves it under.
    fn placed(&self, _path: &str, facts: Facts) -> Facts {
        facts
    }

    /// The folder whose tests all depend on the file at `path`, though none imports it.
    fn sets_up_folder<'a>(&self, _path: &'a str) -> Option<&'a str> {
        None
    }

    /// Whether another package may name this definition. In doubt, it may.
    fn is_public(&self, facts: &Facts, def: DefId) -> bool {
        !facts.text(facts.def(def).signature).starts_with("private ")
    }

    /// The convention by which something outside the source calls this definition.
    fn convention(&self, _path: &str, _facts: &Facts, _def: DefId) -> Option<&'static str> {
        None
    }

    /// The members through which the language's own syntax reaches an object.
    fn protocol(&self, _protocol: Protocol) -> Option<&'static str> {
        None
    }

    fn accessor(&self, _member: &str) -> Option<Accessor> {
        None
    }

    /// Whether a wildcard import brings `name` in.
    fn is_exported(&self, _name: &str) -> bool {
        true
    }

    /// Whether calls into this top-level library go out over HTTP.
    fn is_http_client(&self, _library: &str) -> bool {
        false
    }
}

/// For files that have no names to resolve.
pub struct NoRules;

impl Rules for NoRules {}
