//! The language-server guide, and the prompts of extensions.

use rmcp::ErrorData;
use rmcp::model::{GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role};

use super::extensions::{Argument, Extension, ExtensionPrompt};

const GUIDE: &str = "lsp_guide";

fn added(extensions: &[Extension]) -> impl Iterator<Item = (String, &ExtensionPrompt)> {
    extensions.iter().flat_map(|extension| {
        extension.prompts.iter().map(|prompt| (format!("{}.{}", extension.language, prompt.name), prompt))
    })
}

pub fn list(extensions: &[Extension]) -> Vec<Prompt> {
    let describe = |argument: &Argument| {
        PromptArgument::new(&argument.name).with_description(&argument.description).with_required(argument.required)
    };
    let added = added(extensions).map(|(name, prompt)| {
        Prompt::new(name, Some(&prompt.description), Some(prompt.arguments.iter().map(describe).collect()))
    });
    std::iter::once(Prompt::new(GUIDE, Some("How to use the language-server tools."), None)).chain(added).collect()
}

pub fn unknown(name: &str) -> ErrorData {
    ErrorData::invalid_params(format!("there is no prompt `{name}`"), None)
}

pub fn get(extensions: &[Extension], request: &GetPromptRequestParams) -> Result<GetPromptResult, ErrorData> {
    if request.name == GUIDE {
        return Ok(GetPromptResult::new(vec![
            PromptMessage::new_text(Role::User, "How do I use the language-server tools?"),
            PromptMessage::new_text(Role::Assistant, include_str!("lsp_guide.md")),
        ]));
    }
    let (_, prompt) =
        added(extensions).find(|(name, _)| *name == request.name).ok_or_else(|| unknown(&request.name))?;
    let mut text = prompt.text.clone();
    for Argument { name, required, .. } in &prompt.arguments {
        let given = request.arguments.as_ref().and_then(|given| given.get(name)?.as_str());
        if given.is_none() && *required {
            return Err(ErrorData::invalid_params(format!("`{name}` is required"), None));
        }
        text = text.replace(&format!("{{{name}}}"), given.unwrap_or_default());
    }
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).with_description(&prompt.description))
}
