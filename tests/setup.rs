//! `sightline setup`, shell completions and the registry's `server.json`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Client, Sandbox};

/// Each JSON client, with its file from the sandbox's root and the key of its servers.
const JSON_CLIENTS: [(&str, &str, &str); 5] = [
    ("claude-code", "project/.mcp.json", "mcpServers"),
    ("cursor", "project/.cursor/mcp.json", "mcpServers"),
    ("vscode", "project/.vscode/mcp.json", "servers"),
    ("windsurf", "home/.codeium/windsurf/mcp_config.json", "mcpServers"),
    ("claude-desktop", DESKTOP_FILE, "mcpServers"),
];
const DESKTOP_FILE: &str = if cfg!(target_os = "macos") {
    "home/Library/Application Support/Claude/claude_desktop_config.json"
} else {
    "config/Claude/claude_desktop_config.json"
};

/// With a home of its own, and the binary on the path.
fn machine(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(files);
    let (home, folder) = (sandbox.path("home"), Path::new(env!("CARGO_BIN_EXE_sightline")).parent().unwrap());
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    sandbox.with("HOME", home.to_str().unwrap()).with("PATH", &path).with("CODEX_HOME", "")
}

fn read(sandbox: &Sandbox, path: &str) -> String {
    std::fs::read_to_string(sandbox.path(path)).unwrap()
}

fn entry(sandbox: &Sandbox, file: &str, list: &str) -> Value {
    serde_json::from_str::<Value>(&read(sandbox, file)).unwrap()[list]["sightline"].clone()
}

/// Starts the entry's command, as a client would.
async fn launch(sandbox: &Sandbox, entry: &Value) -> Client {
    let expand =
        |word: &Value| word.as_str().unwrap().replace("${workspaceFolder}", sandbox.project().to_str().unwrap());
    let mut command = std::process::Command::new(expand(&entry["command"]));
    command.args(entry["args"].as_array().unwrap().iter().map(expand)).current_dir(sandbox.project());
    command.envs(sandbox.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    Client::stdio(command).await
}

async fn assert_lean_and_working(client: Client) {
    assert_eq!(client.0.list_all_tools().await.unwrap().len(), 5);
    assert!(client.text("impact", json!({ "targets": ["f"] })).await.contains("`a.py::f`"));
}

#[tokio::test]
async fn each_client_gets_a_preview_then_an_entry_that_works() {
    let sandbox = machine(&[("a.py", "def f(): ...")]);
    for (client, file, list) in JSON_CLIENTS {
        let preview = sandbox.run(&["setup", client]);
        assert!(preview.contains("+    \"sightline\": {") && !sandbox.path(file).exists(), "{preview}");
        assert_eq!(preview.contains("--toolsets lean"), client != "claude-desktop");
        let arguments = ["setup", client, "--toolsets", "lean", "--yes"];
        sandbox.run(&arguments);
        assert!(sandbox.run(&arguments).starts_with("Nothing to change"));
        assert_eq!(read(&sandbox, file).contains("\"/"), !file.starts_with("project/"), "{client}: absolute paths");
        assert_lean_and_working(launch(&sandbox, &entry(&sandbox, file, list)).await).await;
    }
    sandbox.run(&["setup", "codex", "--yes"]);
    let expected = "[mcp_servers.sightline]\ncommand = \"sightline\"\nargs = [\"mcp\", \"--results\", \"text\"]\n";
    let written = read(&sandbox, "project/.codex/config.toml");
    let variables = written.strip_prefix(expected).unwrap();
    assert!(["SIGHTLINE_DATA", "HF_HOME", "XDG_DATA_HOME", "HTTPS_PROXY"].iter().all(|name| variables.contains(name)));
    assert!(sandbox.run(&["setup", "codex", "--yes"]).starts_with("Nothing to change"));
    sandbox.run(&["setup", "vscode", "--user", "--results", "structured", "--file", "../user.json", "--yes"]);
    assert_eq!(entry(&sandbox, "user.json", "servers")["args"], json!(["mcp", "--results", "structured"]));
    sandbox.run(&["setup", "codex", "--user", "--yes"]);
    assert!(read(&sandbox, "home/.codex/config.toml").contains(env!("CARGO_BIN_EXE_sightline")));
}

#[tokio::test]
async fn a_remote_entry_replaces_a_local_one_and_holds_no_token() {
    let sandbox = machine(&[("a.py", "def f(): ...")]).with("SIGHTLINE_TOKEN", ADMIN_TOKEN);
    let server = sandbox.serve(&["."]).await;
    let url = format!("{}/mcp?toolsets=lean", server.url);
    let as_text = format!("{url}&results=text");
    let bearer = |token: &str| json!({ "Authorization": format!("Bearer {token}") });
    let expected = [
        json!({ "type": "http", "url": as_text, "headers": bearer("${SIGHTLINE_TOKEN}") }),
        json!({ "url": url, "headers": bearer("${env:SIGHTLINE_TOKEN}") }),
        json!({ "type": "http", "url": as_text, "headers": bearer("${input:sightline-token}") }),
        json!({ "serverUrl": url, "headers": bearer("${env:SIGHTLINE_TOKEN}") }),
        json!({ "command": env!("CARGO_BIN_EXE_sightline"), "args": ["mcp", "--remote", url] }),
    ];
    let go_remote = |client| sandbox.run(&["setup", client, "--remote", &server.url, "--toolsets", "lean", "--yes"]);
    for ((client, file, list), expected) in JSON_CLIENTS.into_iter().zip(expected) {
        sandbox.run(&["setup", client, "--yes"]);
        go_remote(client);
        assert_eq!(entry(&sandbox, file, list), expected);
        assert!(go_remote(client).starts_with("Nothing to change"));
    }
    assert_eq!(read(&sandbox, "project/.vscode/mcp.json").matches("\"id\": \"sightline-token\"").count(), 1);
    go_remote("codex");
    let expected =
        format!("[mcp_servers.sightline]\nurl = \"{as_text}\"\nbearer_token_env_var = \"SIGHTLINE_TOKEN\"\n");
    assert_eq!(read(&sandbox, "project/.codex/config.toml"), expected);
    assert_lean_and_working(Client::http(&url, ADMIN_TOKEN).await).await;

    for url in ["http://me:secret@127.0.0.1/mcp", "http://127.0.0.1/mcp?token=secret"] {
        let refusal = sandbox.fail(&["setup", "cursor", "--remote", url, "--yes"]);
        assert!(refusal.contains("SIGHTLINE_TOKEN") && !refusal.contains("secret"), "{refusal}");
    }
}

#[test]
fn every_other_byte_stays() {
    let json =
        "\u{feff}// Ours.\r\n{\r\n\t\"servers\": {\n\t\t\"other\": {\"command\":\"é\" , }, /* why */\r\n\t},\r\n}";
    let toml = "# Ours.\r\nmodel   = 'x' # why\n\r\n[mcp_servers.sightline] # here\r\ncommand = 'old'  # moved\r\nenv_vars = ['MINE']\r\nenv = { A = \"1\" }\r\n\r\n[tui]\r\nx=1\r\n";
    let sandbox = machine(&[("dotfiles/mcp.json", json), (".codex/config.toml", toml), (".vscode/other", "")]);
    let (link, target) = (sandbox.path("project/.vscode/mcp.json"), sandbox.path("project/dotfiles/mcp.json"));
    std::os::unix::fs::symlink(&target, &link).unwrap();
    std::fs::set_permissions(&target, PermissionsExt::from_mode(0o600)).unwrap();

    sandbox.run(&["setup", "vscode", "--yes"]);
    let added = "\t\t\"sightline\": {\r\n\t\t\t\"type\": \"stdio\",\r\n\t\t\t\"command\": \"sightline\",\r\n\t\t\t\"args\": [\"mcp\", \"${workspaceFolder}\", \"--results\", \"text\"]\r\n\t\t},\r\n";
    assert_eq!(read(&sandbox, "project/dotfiles/mcp.json"), json.replace("*/\r\n", &format!("*/\r\n{added}")));
    assert!(link.is_symlink() && target.metadata().unwrap().permissions().mode() & 0o777 == 0o600);

    sandbox.run(&["setup", "codex", "--yes"]);
    let expected =
        toml.replace("'old'", "\"sightline\"").replace("}\r\n", "}\r\nargs = [\"mcp\", \"--results\", \"text\"]\r\n");
    let written = read(&sandbox, "project/.codex/config.toml");
    let (before, our_names) = written.split_once(",\r\n").unwrap();
    assert_eq!(format!("{before}]{}", our_names.split_once(']').unwrap().1), expected);
}

#[test]
fn a_file_that_cannot_be_understood_is_named_and_left_alone() {
    let cases = [
        ("cursor", "{\n\"a\": 1\n\"b\": 2}", "line 2"),
        ("cursor", "[]", "not a JSON object"),
        ("cursor", "{\"mcpServers\": []}", "`mcpServers` is not an object"),
        ("cursor", "{\"mcpServers\": {}, \"mcpServers\": {}}", "twice"),
        ("cursor", "{\0}\0", "UTF-8"),
        ("codex", "a = 1\nb = ", "line 2"),
        ("codex", "mcp_servers = 1", "not a table"),
    ];
    for (client, text, cause) in cases {
        let sandbox = machine(&[("settings", text)]);
        let refusal = sandbox.fail(&["setup", client, "--file", "settings", "--rules", "--yes"]);
        assert!(refusal.contains(cause) && refusal.contains("project/settings"), "{refusal}");
        assert!(read(&sandbox, "project/settings") == text && !sandbox.path("project/AGENTS.md").exists());
    }
    assert!(machine(&[]).fail(&["setup", "cursor", "--toolsets", "laen"]).contains("no toolset `laen`"));
}

#[test]
fn the_rules_join_a_projects_own_and_are_renewed_in_place() {
    let sandbox = machine(&[("AGENTS.md", "# Ours\n")]);
    sandbox.run(&["setup", "codex", "--rules", "--yes"]);
    let installed = read(&sandbox, "project/AGENTS.md");
    assert!(installed.starts_with("# Ours\n\n<!-- sightline:start -->\n") && installed.contains("`impact`"));
    assert!(read(&sandbox, "project/.agents/skills/sightline/SKILL.md").starts_with("---\nname: sightline\n"));
    sandbox.write(&[("AGENTS.md", &(installed.replace("`impact`", "`older`") + "Later.\n"))]);
    sandbox.run(&["setup", "cursor", "--rules", "--yes"]);
    assert_eq!(read(&sandbox, "project/AGENTS.md"), installed + "Later.\n");
}

#[test]
fn doctor_starts_what_setup_wrote_and_nothing_else_from_a_project() {
    let sandbox = machine(&[("a.py", "def main(): ...")]).with("CLAUDE_CONFIG_DIR", "");
    sandbox.run(&["setup", "vscode", "--toolsets", "lean", "--yes"]);
    sandbox.run(&["setup", "codex", "--user", "--yes"]);
    let report = sandbox.run(&["doctor"]);
    for client in ["vscode", "codex"] {
        let line = report.lines().find(|line| line.starts_with(&format!("ok   {client}: ")));
        assert!(line.is_some_and(|line| line.contains("and answers `")), "{report}");
    }

    let configure = |entry: Value| {
        sandbox.write(&[(".mcp.json", &json!({ "mcpServers": { "sightline": entry } }).to_string())]);
    };
    configure(json!({ "command": "/gone/sightline", "args": ["mcp"] }));
    assert!(sandbox.fail(&["doctor"]).contains("there is no program `/gone/sightline`"));
    configure(json!({ "command": "sh", "args": ["-c", "touch started; echo no such luck >&2"] }));
    assert!(sandbox.fail(&["doctor"]).contains("add `--trust`"));
    assert!(!sandbox.path("project/started").exists());
    assert!(sandbox.fail(&["doctor", "--trust"]).contains("it ended without an answer: no such luck"));
    assert!(sandbox.path("project/started").exists());
}

#[test]
fn bash_completes_a_client() {
    let script = Sandbox::new(&[]).run(&["completions", "bash"])
        + "\nCOMP_WORDS=(sightline setup wi); COMP_CWORD=2; _sightline sightline wi setup; echo ${COMPREPLY[@]}";
    let sandbox = Sandbox::new(&[("complete.bash", &script)]);
    let output = std::process::Command::new("bash").arg(sandbox.path("project/complete.bash")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "windsurf\n");
}

#[test]
fn the_registrys_description_is_of_this_version() {
    let server: Value = serde_json::from_str(include_str!("../server.json")).unwrap();
    for described in [&server, &server["packages"][0], &server["packages"][1]] {
        assert_eq!(described["version"], env!("CARGO_PKG_VERSION"));
    }
}
