//! Language-server tools: lsp-mcp's nine, navigation, edits, and those that extensions add.

mod answers;
mod calls;

use sightline_proto::Status;
use sightline_settings::Settings;

use crate::mcp::{LOG_LEVELS, SET_LOG_LEVEL, extensions};
use crate::tool::{Call, Effect, Form, Kind, Parameter, Reply, Tool};

const NAVIGATIONS: [&str; 8] =
    ["definition", "type_definition", "references", "implementations", "callers", "callees", "symbols", "signature"];

pub fn tools(settings: &Settings) -> anyhow::Result<Vec<Tool>> {
    let mut tools: Vec<Tool> = queries().into_iter().chain(edits()).chain(upkeep()).collect();
    for extension in extensions::load(settings)? {
        for declared in extension.tools {
            let name = format!("{}.{}", extension.language, declared.name);
            let mut parameters = Vec::from(file(true));
            parameters.extend(position(true).into_iter().filter(|_| declared.takes_position()));
            parameters.extend(declared.arguments.iter().map(extensions::Argument::parameter));
            let effect = if declared.read_only { Effect::Reads } else { Effect::Runs };
            let (description, language) = (declared.description.clone(), extension.language.clone());
            let ask = move |call| calls::ask(call, declared.clone(), language.clone());
            tools.push(tool(&name, effect, &description, ask).with(parameters));
        }
    }
    Ok(tools)
}

fn queries() -> [Tool; 5] {
    [
        tool(
            "get_diagnostics",
            Effect::Reads,
            "Errors and warnings for a file's current text, from its language server. Call it after editing. \
             `line` and `column` start at 1; `range` is LSP's and starts at 0.",
            calls::diagnostics,
        )
        .with(file(false)),
        tool(
            "navigate",
            Effect::Reads,
            "Compiler-accurate definition, references, implementations, callers, callees, symbols or signature. Give \
             a `symbol`, or a `file_path` with `line` and `column` or `symbol`. Answers with 1-based positions and \
             source lines.",
            calls::navigate,
        )
        .with([Parameter::optional("kind", Kind::String, "What to find.").one_of(&NAVIGATIONS).or("definition")])
        .with(place())
        .with([Parameter::optional("limit", Kind::Integer, "Default: as many as fit.")]),
        tool("get_info_on_location", Effect::Reads, "The type and documentation at a position.", calls::hover)
            .with(file(true))
            .with(position(true)),
        tool("get_completions", Effect::Reads, "Completions at a position, best first.", calls::complete)
            .with(file(true))
            .with(position(true))
            .with([Parameter::optional("limit", Kind::Integer, "Default: 50.")]),
        tool(
            "get_code_actions",
            Effect::Reads,
            "Quick fixes and refactorings for a range. Pass a title to `apply_code_action`.",
            calls::code_actions,
        )
        .with(file(true))
        .with(range(true)),
    ]
}

fn edits() -> [Tool; 2] {
    let writing = |tool: Tool| {
        tool.with([
            Parameter::optional("apply", Kind::Boolean, "Write every file or none, instead of previewing.").or(false),
            Parameter::optional("preview_id", Kind::String, "From a preview: refuse if anything has changed since."),
        ])
        .repeatable_if(|arguments| arguments["apply"] == false)
        .instead_of_repeating("read_file shows the files as they now are.")
    };
    [
        tool(
            "rename_symbol",
            Effect::Overwrites,
            "Renames a symbol across files. Shows a diff, and writes only with `apply`.",
            calls::rename,
        )
        .with([Parameter::required("new_name", Kind::String, "The new name.")])
        .with(place()),
        tool(
            "apply_code_action",
            Effect::Overwrites,
            "Carries out a quick fix or refactoring. Shows a diff, and writes only with `apply`.",
            calls::apply_code_action,
        )
        .with(file(true))
        .with(range(false))
        .with([Parameter::optional(
            "title",
            Kind::String,
            "The action's title, or part of it, if there are several.",
        )]),
    ]
    .map(writing)
}

fn upkeep() -> [Tool; 5] {
    let root = || Parameter::optional("root_dir", Kind::String, "The project's folder; remotely, a source's name.");
    [
        tool(
            "start_lsp",
            Effect::Updates,
            "Optional, as servers start on demand. Warms one up, and sets the root of relative paths.",
            calls::start,
        )
        .with([root(), Parameter::source_name()]),
        tool(
            "restart_lsp_server",
            Effect::Updates,
            "Restarts the language servers and closes all files.",
            calls::restart,
        )
        .with([root(), Parameter::source_name()]),
        tool(
            "open_document",
            Effect::Updates,
            "Optional, as queries open their file. Use it to have unsaved `text` checked.",
            calls::open,
        )
        .with(file(true))
        .with([Parameter::optional(
            "text",
            Kind::String,
            "Stands in for the file, for you alone, until it is closed.",
        )]),
        tool("close_document", Effect::Updates, "Stops checking a file, and drops its unsaved text.", calls::close)
            .with([Parameter::required("file_path", Kind::String, "The file."), Parameter::source_name()]),
        // The level belongs to the MCP client, so the MCP layer applies it once this has accepted it.
        tool(
            SET_LOG_LEVEL,
            Effect::Updates,
            "Sets how much the language servers log to this client.",
            async |call: Call| Ok(Reply::text(format!("Log level set to: {}", call.text("level")))),
        )
        .with([Parameter::required("level", Kind::String, "`debug` includes all LSP traffic.").one_of(&LOG_LEVELS)]),
    ]
}

/// A tool whose failures begin with `Error: `, as lsp-mcp's do.
fn tool<F, Answer>(name: &str, effect: Effect, description: &str, handler: F) -> Tool
where
    F: Fn(Call) -> Answer + Send + Sync + 'static,
    Answer: Future<Output = Result<Reply, Status>> + Send + 'static,
{
    Tool::new(name, effect, description, move |call| {
        let answer = handler(call);
        async {
            Ok(answer.await.unwrap_or_else(|error| Reply {
                texts: vec![format!("Error: {}", error.message())],
                form: Form::Text,
                ..error.into()
            }))
        }
    })
}

fn parameter(name: &str, kind: Kind, required: bool, description: &str) -> Parameter {
    Parameter { required, ..Parameter::optional(name, kind, description) }
}

fn file(required: bool) -> [Parameter; 3] {
    [
        parameter("file_path", Kind::String, required, "Relative to the project's root, or absolute."),
        Parameter::optional("language_id", Kind::String, "Default: by the file's extension."),
        Parameter::source_name(),
    ]
}

fn position(required: bool) -> [Parameter; 2] {
    [
        parameter("line", Kind::Number, required, "From 1."),
        parameter("column", Kind::Number, required, "From 1, in characters."),
    ]
}

fn place() -> impl Iterator<Item = Parameter> {
    let symbol = Parameter::optional("symbol", Kind::String, "A name, such as `total` or `Cart.total`.");
    std::iter::once(symbol).chain(file(false)).chain(position(false))
}

fn range(required: bool) -> [Parameter; 4] {
    [
        parameter("start_line", Kind::Number, true, "From 1."),
        parameter("start_column", Kind::Number, required, "From 1, in characters."),
        parameter("end_line", Kind::Number, required, "From 1."),
        parameter("end_column", Kind::Number, required, "Just past the last character."),
    ]
}
