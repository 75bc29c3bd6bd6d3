//! Turns a request into the command that runs its target.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sightline_files::SourcePath;
use sightline_proto::tracer::RunRequest;
use sightline_proto::{Caller, Status};
use tokio::process::Command;

use crate::Result;
use crate::recorder::Recorder;

/// All that a remote caller's code inherits from the server.
const HARMLESS_VARIABLES: [&str; 6] = ["PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TZ"];
const START: &str = "import sys\n\
    if sys.version_info < (3, 9): sys.exit('the tracer needs Python 3.9 or later')\n\
    del sys; __import__('_sightline_tracer').run()";

pub fn command(caller: &Caller, request: &RunRequest, root: &Path, recorder: &Recorder) -> Result<Command> {
    let (runner, target) = runner_and_target(caller, request, root)?;
    if let Some(name) = request.env.keys().find(|name| name.is_empty() || name.contains('=')) {
        return Err(Status::invalid_argument(format!("`{name}` is not the name of a variable")));
    }
    let mut command = sightline_child::command(interpreter(request, root));
    let mut python_path = std::env::var_os("PYTHONPATH");
    if !caller.local {
        command.env_clear().envs(HARMLESS_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        python_path = None;
    }
    // No `__pycache__` appears in the project, and what was printed survives a kill.
    command.envs([("PYTHONDONTWRITEBYTECODE", "1"), ("PYTHONUNBUFFERED", "1")]).envs(&request.env).current_dir(root);
    command.args(["-c", START, runner]).arg(target).arg(&request.entry).args(&request.args);
    recorder.attach(&mut command, request.env.get("PYTHONPATH").map(OsString::from).or(python_path).as_deref());
    Ok(command)
}

/// The one asked for, else the project's virtual environment, else the one on the path.
pub fn interpreter(request: &RunRequest, root: &Path) -> PathBuf {
    match request.python.as_str() {
        "" => [".venv", "venv"]
            .iter()
            .map(|name| root.join(name).join("bin/python"))
            .find(|path| path.is_file())
            .unwrap_or("python3".into()),
        path if path.contains('/') => root.join(path),
        name => name.into(),
    }
}

fn runner_and_target(caller: &Caller, request: &RunRequest, root: &Path) -> Result<(&'static str, OsString)> {
    let target = request.target.as_str();
    let is_inside =
        matches!(target, "." | "./") || !target.starts_with('/') && SourcePath::from_argument(target).is_ok();
    if target.is_empty() || !caller.local && !is_inside {
        return Err(Status::invalid_argument("`target` must name a file, module or test of the source"));
    }
    // The contract's relative paths start at the server's folder; the project's is what people mean.
    let here = std::path::absolute(target).ok().filter(|_| caller.local);
    let file = [Some(root.join(target)), here].into_iter().flatten().find(|path| path.is_file());
    let is_dotted = !target.ends_with(".py")
        && target
            .split('.')
            .all(|part| !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_'));
    let runner = match (request.runner.as_str(), file) {
        ("" | "script", Some(file)) => return Ok(("script", file.into())),
        ("pytest", _) => "pytest",
        ("", None) if target.contains("::") => "pytest",
        ("" | "module", _) if is_dotted => "module",
        ("module", _) => return Err(Status::invalid_argument(format!("`{target}` is not a module's dotted name"))),
        ("" | "script", _) => {
            let advice = "for a folder of tests, set `runner` to `pytest`";
            return Err(Status::not_found(format!("the project has no file `{target}`; {advice}")));
        }
        _ => return Err(Status::invalid_argument("`runner` must be one of script, module, pytest")),
    };
    if runner == "pytest" && !request.entry.is_empty() {
        return Err(Status::invalid_argument(
            "`entry` does not go with pytest; name the test in `target`, as `file.py::test`",
        ));
    }
    Ok((runner, target.into()))
}
