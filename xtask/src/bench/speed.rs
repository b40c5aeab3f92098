//! The speed of the judge alone, and of the whole witness under a flood of spans.

use anyhow::Result;
use xshell::cmd;

use crate::host::{Host, Scratch, say};
use crate::{cargo, python};

pub fn run(host: &Host) -> Result<()> {
    say("Timing the judge");
    cmd!(host.sh, "cargo bench --locked --quiet --package eyewit-core --bench judge").quiet().run()?;

    let (python, folder) = (python::for_demo(host)?.join("python"), Scratch::new(host, "speed")?);
    // A path of its own tells this witness from any other.
    let eyewit = folder.path().join("eyewit");
    host.sh.copy_file(cargo::release_eyewit(host)?, &eyewit)?;
    say("Flooding the receiver, as root");
    println!(
        "\n| Spans | Sent | A second | For each CPU second of the witness | Its peak memory |\n|---|---|---|---|---|"
    );
    for (kind, spans) in [("mixed", "100000"), ("mixed", "1000000"), ("tools", "1000000")] {
        let places =
            ["store", "keys"].map(|place| format!("--{place}={}/{kind}{spans}/{place}", folder.path().display()));
        let run =
            host.as_root(&eyewit).arg("run").args(places).arg("--").arg(&python).args(["-B", "tests/agents/flood.py"]);
        println!("{}", run.arg(&eyewit).args([kind, spans]).ignore_stderr().read()?);
    }
    Ok(())
}
