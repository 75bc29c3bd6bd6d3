//! Which tests a trace says to run.

use super::*;
use crate::support::strings;

const CODE: &str = "def add():\n    return 1\ndef sub():\n    return 2\ndef connect():\n    return 3\ndef run(name):\n    return {'add': add, 'sub': sub}[name]()\n";
const PYTEST: &str = "import m, pytest\n@pytest.fixture(scope='session')\ndef db():\n    return m.run('add') and getattr(m, 'connect')()\ndef test_add(db):\n    m.run('add')\ndef test_sub():\n    m.run('sub')\ndef test_db(db): ...\n";
const UNITTEST: &str = "import m, unittest\nclass Tests(unittest.TestCase):\n    def test_add(self):\n        m.run('add')\n    def test_sub(self):\n        m.run('sub')\n";

fn selected(sandbox: &Sandbox, target: &str) -> Vec<String> {
    let report = sandbox.run_json(&["impact", target, "--trace", "suite", "--json"]);
    let mut names = strings(&report["tests"], "name");
    names.sort();
    names
}

#[test]
fn only_the_tests_that_ran_a_function_are_selected_even_after_an_edit() {
    for version in VERSIONS {
        let sandbox = Sandbox::new(&[("m.py", CODE), ("test_m.py", UNITTEST)]);
        sandbox.run(&["trace", "--name", "suite", "--", &python(version), "-m", "unittest"]);
        assert_eq!(selected(&sandbox, "sub"), ["test_sub"], "{version}");
        let new_test = "import m\ndef test_new():\n    m.sub()\n";
        sandbox.write(&[("m.py", &format!("import os\n{CODE}")), ("test_new.py", new_test)]);
        assert_eq!(selected(&sandbox, "sub"), ["test_new", "test_sub"], "{version}");
    }
}

#[test]
fn a_handler_selects_no_test_that_only_requested_its_route() {
    let app = "class App:\n    def get(self, path):\n        return lambda view: view\napp = App()\n@app.get('/a')\ndef view():\n    return 1\n";
    let tests = "import m, unittest\nclient = {}\nclass Tests(unittest.TestCase):\n    def test_served(self):\n        m.view()\n    def test_refused(self):\n        client.get('/a') or m.App().get('')\n";
    let sandbox = Sandbox::new(&[("m.py", app), ("test_m.py", tests)]);
    assert!(sandbox.run(&["impact", "m.py::view"]).contains("test_refused"));
    sandbox.run(&["trace", "--name", "suite", "--", &python("3.13"), "-m", "unittest"]);
    assert_eq!(selected(&sandbox, "m.py::view"), ["test_served"]);
}

#[test]
fn what_a_shared_fixture_runs_counts_for_all_its_tests() {
    let sandbox = Sandbox::new(&[("m.py", CODE), ("test_m.py", PYTEST)]);
    sandbox.run(&["trace", "--name", "suite", "--", &python("3.13"), "-m", "pytest"]);
    assert_eq!(selected(&sandbox, "sub"), ["test_sub"]);
    assert_eq!(selected(&sandbox, "connect"), ["test_add", "test_db"]);
}

#[test]
fn the_contexts_of_coverage_py_serve_as_a_trace() {
    let settings = "[run]\ndynamic_context = test_function\n";
    let sandbox = Sandbox::new(&[("m.py", CODE), ("test_m.py", UNITTEST), (".coveragerc", settings)]);
    let coverage = |arguments: &str| {
        let mut command = std::process::Command::new(python("3.13"));
        let output =
            command.args(["-m", "coverage"]).args(arguments.split(' ')).current_dir(sandbox.project()).output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    };
    coverage("run -m unittest");
    coverage("json");
    assert!(sandbox.fail(&["trace", "--coverage", "coverage.json"]).contains("--show-contexts"));
    coverage("json --show-contexts");
    sandbox.run(&["trace", "--name", "suite", "--coverage", "coverage.json"]);
    assert_eq!(selected(&sandbox, "sub"), ["test_sub"]);
}
