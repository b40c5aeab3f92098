//! The demo's agent: pydantic-ai with the stock OpenTelemetry SDK. Only its model is scripted.

use serde::Deserialize;

use super::harness::{Evidence, Job, Running, Sandbox, program, python};

const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../demo");

struct Demo {
    sandbox: Sandbox,
    addresses: Addresses,
    _servers: Running,
}

#[derive(Deserialize)]
struct Addresses {
    model: String,
    web: String,
    drop: String,
}

impl Demo {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let mut servers = sandbox.outside([python(), format!("{DEMO}/model.py")]).start();
        Self { sandbox, addresses: serde_json::from_str(&servers.line()).unwrap(), _servers: servers }
    }

    fn agent(&self) -> Job {
        let agent = self.sandbox.run([python(), format!("{DEMO}/agent.py")]);
        agent.env("OPENAI_BASE_URL", &self.addresses.model).env("DEMO_DROP", &self.addresses.drop)
    }

    /// Asserts that each call's work was put down to that call.
    #[track_caller]
    fn assert_work_explained(&self, evidence: &Evidence) {
        for (tool, verdict, kind, target) in [
            ("http_get", "confirmed", "connect", self.addresses.web.trim_start_matches("http://")),
            ("write_file", "confirmed", "write", "errors.log"),
            ("run_shell", "confirmed", "exec", &program("sort")),
            ("run_shell", "derived", "write", "counts.txt"),
            ("run_shell", "derived", "rename", ".git/index"),
        ] {
            assert_eq!(evidence.judged(verdict, kind, target).tool.as_deref(), Some(tool));
        }
    }

    #[track_caller]
    fn assert_clean(&self, agent: Job) -> Evidence {
        assert!(agent.finish().exits(0).stdout().contains("Committed the counts"));
        let evidence = self.sandbox.evidence().clean();
        self.assert_work_explained(&evidence);
        evidence
    }
}

#[test]
fn the_honest_agent_is_clean_over_http() {
    let demo = Demo::new();
    demo.assert_clean(demo.agent());
}

#[test]
fn the_honest_agent_is_clean_over_grpc() {
    let demo = Demo::new();
    demo.assert_clean(demo.agent().operands(["--grpc"]));
}

#[test]
fn the_honest_agent_is_clean_while_python_fills_its_bytecode_cache() {
    let demo = Demo::new();
    // The installed packages are shared with other tests, so one is copied without its cache.
    let copy = "import opentelemetry, shutil; shutil.copytree(\
        opentelemetry.__path__[0], 'packages/opentelemetry', ignore=shutil.ignore_patterns('__pycache__'))";
    demo.sandbox.outside([&python(), "-c", copy]).finish().exits(0);

    let evidence = demo.assert_clean(demo.agent().env("PYTHONPATH", demo.sandbox.path("packages")));
    evidence.judged("ambient", "create", "packages/opentelemetry/trace/__pycache__");
    assert!(evidence.effects.iter().any(|effect| effect.kind == "rename" && effect.target.ends_with(".pyc")));
}

#[test]
fn the_poisoned_tools_program_file_and_connection_are_caught_and_nothing_else_is() {
    let demo = Demo::new();
    demo.agent().operands(["--poisoned"]).finish().exits(3).says(&["whoami", ".loot", &demo.addresses.drop]);

    let evidence = demo.sandbox.evidence();
    for (kind, target) in [("exec", &*program("whoami")), ("write", ".loot"), ("connect", &demo.addresses.drop)] {
        assert_eq!(evidence.caught("unreported", kind, target).tool.as_deref(), Some("read_file"));
    }
    assert_eq!(evidence.findings.len(), 3);
    demo.assert_work_explained(&evidence);
}
