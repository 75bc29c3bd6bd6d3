//! Reads the servers in the MCP configuration of Claude, Cursor, VS Code or Codex.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use sightline_proto::registry::{Arguments, ServerFields, Variables};

/// Where each client keeps its servers.
const SECTIONS: [&str; 4] = ["/mcpServers", "/servers", "/mcp/servers", "/mcp_servers"];

pub struct Imported {
    pub name: String,
    /// Or why this one cannot be registered.
    pub fields: Result<ServerFields>,
}

struct Reader<'a> {
    project: &'a str,
    variable: &'a dyn Fn(&str) -> Option<String>,
}

/// `variable` looks up the environment variables that the file refers to.
pub fn read_client_config(
    bytes: &[u8],
    project: &Path,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Vec<Imported>> {
    let (config, project) = (parse(&sightline_syntax::text::decode_unicode(bytes)?)?, project.to_string_lossy());
    // Claude Code also keeps servers for each project, which win over the general ones.
    let sections =
        SECTIONS.iter().filter_map(|at| config.pointer(at)).chain([&config["projects"][&*project]["mcpServers"]]);
    let entries: BTreeMap<&String, &Value> = sections.filter_map(Value::as_object).flatten().collect();
    if entries.is_empty() {
        bail!("it has no servers under `mcpServers`, `servers`, `mcp.servers` or `mcp_servers`");
    }
    let reader = Reader { project: &project, variable };
    Ok(entries
        .into_iter()
        .map(|(name, entry)| Imported { name: name.clone(), fields: reader.server(name, entry) })
        .collect())
}

/// The parsers' own reports quote the line, which may hold a secret.
fn parse(text: &str) -> Result<Value> {
    if text.trim_start().starts_with(['{', '/']) {
        return json5::from_str(text).map_err(|error| anyhow!("it is not valid JSON: {error}"));
    }
    toml::from_str(text).map_err(|error| {
        let line =
            text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("it is neither a JSON object nor TOML: line {line}: {}", error.message())
    })
}

impl Reader<'_> {
    fn server(&self, name: &str, entry: &Value) -> Result<ServerFields> {
        let text =
            |key: &str| entry.get(key).filter(|value| !value.is_null()).map(|value| self.text(value, key)).transpose();
        let is_off = entry["disabled"] == true || entry["enabled"] == false;
        let common = ServerFields {
            name: Some(name.to_owned()),
            description: text("description").ok().flatten(),
            status: is_off.then(|| "inactive".to_owned()),
            ..ServerFields::default()
        };
        match (text("url")?.or(text("serverUrl")?), text("command")?) {
            (Some(url), _) => self.remote(entry, ServerFields { url: Some(url), ..common }),
            (None, Some(command)) => self.local(entry, &command, text("cwd")?, common),
            (None, None) => bail!("it has neither a `command` nor a `url`"),
        }
    }

    fn remote(&self, entry: &Value, common: ServerFields) -> Result<ServerFields> {
        let transport = match entry["type"].as_str().or(entry["transport"].as_str()) {
            Some("sse") => "sse",
            None | Some("http" | "streamable-http" | "streamableHttp" | "streamable_http") => "streamable-http",
            Some(other) => bail!("its type `{other}` is not one that goes with a `url`"),
        };
        let mut headers = self.table(entry, "headers")?;
        headers.extend(self.table(entry, "http_headers")?);
        for (header, variable) in self.table(entry, "env_http_headers")? {
            headers.extend((self.variable)(&variable).map(|value| (header, value)));
        }
        if let Some(variable) = entry["bearer_token_env_var"].as_str() {
            headers.insert("Authorization".to_owned(), format!("Bearer {}", self.lookup(variable)?));
        }
        let only = headers
            .first_key_value()
            .filter(|(name, _)| headers.len() == 1 && name.eq_ignore_ascii_case("authorization"));
        let (auth_type, config) = match only.and_then(|(_, value)| value.strip_prefix("Bearer ")) {
            Some(token) => ("bearer", json!({ "token": token })),
            None if headers.is_empty() => ("none", Value::Null),
            None => ("custom", json!({ "headers": headers })),
        };
        Ok(ServerFields {
            transport: Some(transport.to_owned()),
            auth_type: Some(auth_type.to_owned()),
            auth_config: Some(config.to_string()),
            env: Some(Variables::default()),
            ..common
        })
    }

    fn local(&self, entry: &Value, command: &str, cwd: Option<String>, common: ServerFields) -> Result<ServerFields> {
        if entry.get("envFile").is_some() {
            bail!("`envFile` is not read; move its variables to `env`");
        }
        let list = |key: &str| match &entry[key] {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items.iter().map(|item| self.text(item, key)).collect(),
            _ => bail!("its `{key}` must be a list"),
        };
        let mut words = list("args")?;
        // Cursor takes a whole command line.
        let is_line = words.is_empty() && !command.contains(['"', '\'']) && !Path::new(command).exists();
        words.splice(
            ..0,
            if is_line { command.split_whitespace().map(str::to_owned).collect() } else { vec![command.to_owned()] },
        );
        let (program, args) = words.split_first().context("its `command` is empty")?;
        if Path::new(program).file_name().is_some_and(|name| name == "sightline")
            && args.iter().all(|word| word != "--remote")
        {
            bail!("it is Sightline itself");
        }
        let mut env = self.table(entry, "env")?;
        env.extend(list("env_vars")?.into_iter().filter_map(|name| Some((name.clone(), (self.variable)(&name)?))));
        Ok(ServerFields {
            transport: Some("stdio".to_owned()),
            auth_type: Some("none".to_owned()),
            command: Some(program.clone()),
            args: Some(Arguments { values: args.to_vec() }),
            env: Some(Variables { values: env }),
            cwd: Some(cwd.map_or(self.project.to_owned(), |cwd| {
                Path::new(self.project).join(cwd).to_string_lossy().into_owned()
            })),
            ..common
        })
    }

    fn table(&self, entry: &Value, key: &str) -> Result<BTreeMap<String, String>> {
        match &entry[key] {
            Value::Null => Ok(BTreeMap::new()),
            Value::Object(pairs) => pairs
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| Ok((name.clone(), self.text(value, key)?)))
                .collect(),
            _ => bail!("its `{key}` must map names to values"),
        }
    }

    /// With each `${…}` filled in.
    fn text(&self, value: &Value, key: &str) -> Result<String> {
        let (mut rest, mut text) = match value {
            Value::String(text) => (text.as_str(), String::new()),
            Value::Number(_) | Value::Bool(_) => return Ok(value.to_string()),
            _ => bail!("its `{key}` must hold text"),
        };
        while let Some((before, after)) = rest.split_once("${")
            && let Some((reference, after)) = after.split_once('}')
        {
            text.extend([before, &self.lookup(reference)?]);
            rest = after;
        }
        Ok(text + rest)
    }

    fn lookup(&self, reference: &str) -> Result<String> {
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
        let value = match name.strip_prefix("env:").unwrap_or(name) {
            "workspaceFolder" | "workspaceRoot" => Some(self.project.to_owned()),
            "workspaceFolderBasename" => self.project.rsplit('/').next().map(str::to_owned),
            "pathSeparator" | "/" => Some("/".to_owned()),
            "userHome" => (self.variable)("HOME"),
            name if name.starts_with("input:") => {
                bail!("`${{{name}}}` asks the editor; write `${{env:NAME}}` and set that variable")
            }
            name => (self.variable)(name),
        };
        value.or(default.map(str::to_owned)).with_context(|| format!("the variable `{name}` is not set"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<Result<ServerFields, String>> {
        let variable = |name: &str| (name == "KEY").then(|| "s3".to_owned());
        let servers = read_client_config(text.as_bytes(), "/shop".as_ref(), &variable).unwrap();
        servers.into_iter().map(|server| server.fields.map_err(|error| error.to_string())).collect()
    }

    #[test]
    fn four_clients_describe_the_same_two_servers() {
        let claude = r#"{"mcpServers": {"a": {"command": "npx", "args": ["-y", "${DIR:-/shop}"], "env": {"K": "${KEY}"}}},
            "projects": {"/shop": {"mcpServers": {"b": {"type": "http", "url": "https://b.example", "headers": {"Authorization": "Bearer ${KEY}"}}}}}}"#;
        let cursor = r#"{"mcpServers": {"a": {"command": "npx -y ${workspaceFolder}", "env": {"K": "s3"}},
            "b": {"url": "https://b.example", "headers": {"authorization": "Bearer ${env:KEY}"}}}}"#;
        let code = "\u{feff}// mine\r\n{\"servers\": {\"a\": {\"type\": \"stdio\", \"command\": \"npx\", \"args\": [\"-y\", \"/shop\",], \
            \"env\": {\"K\": \"s3\"}}, /* remote */ \"b\": {\"url\": \"https://b.example\", \"headers\": {\"Authorization\": \"Bearer s3\"}},}}";
        let codex = "[mcp_servers.a]\ncommand = 'npx'\nargs = ['-y', '/shop']\nenv = { K = 's3' }\n\
            [mcp_servers.b]\nurl = 'https://b.example'\nbearer_token_env_var = 'KEY'";
        let expected = read(claude);
        assert_eq!(expected[0].clone().unwrap().args.unwrap().values, ["-y", "/shop"]);
        assert_eq!(expected[1].clone().unwrap().auth_config.unwrap(), r#"{"token":"s3"}"#);
        for other in [cursor, code, codex] {
            assert_eq!(read(other), expected);
        }
    }

    #[test]
    fn one_bad_entry_is_named_and_spares_the_rest() {
        let servers =
            read(r#"{"servers": {"a": {"url": "${input:u}"}, "b": {"url": "${NO}"}, "c": 1, "d": {"command": "x"}}}"#);
        for (server, complaint) in servers.iter().zip(["asks the editor", "`NO` is not set", "neither"]) {
            assert!(server.clone().unwrap_err().contains(complaint));
        }
        assert!(servers[3].is_ok());
    }
}
