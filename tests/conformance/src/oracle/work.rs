//! Real work, offline, with the machine's own git, cargo and Python.

use std::fs;

use anyhow::Result;

use super::{TREE, shell, trace};
use crate::scene::Scene;

fn lay_out(s: &Scene, files: &[(&str, &str)]) -> Result<()> {
    // SAFETY: a plain number. Under emulation this takes minutes.
    unsafe { libc::alarm(20 * 60) };
    for (name, text) in files {
        let path = format!("{TREE}/{name}");
        s.prepare(&[&path])?;
        fs::write(path, text)?;
    }
    Ok(())
}

pub fn git_clone_and_commit(s: &Scene) -> Result<()> {
    lay_out(s, &[(".gitconfig", "[user]\nname = Tester\nemail = tester@example.test\n")])?;
    let history = "git init -q origin; cd origin; mkdir src; ln -s src/1 latest
        for n in 1 2 3 4 5; do seq $n 999 > src/$n; git add .; git commit -qm $n; done";
    shell(s, &[], history)?;
    trace(
        s,
        r#"git clone -q "file://$PWD/origin" copy; git clone -q origin linked; cd copy
        echo more >> src/1; chmod +x src/2; git mv src/3 three; git rm -q src/4; git commit -qam change
        git push -q origin HEAD:refs/heads/change; git checkout -q HEAD~2; git gc -q"#,
    )
}

pub fn cargo_build(s: &Scene) -> Result<()> {
    let manifest = |name, rest| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{rest}");
    let generate = r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/n", "42").unwrap() }"#;
    lay_out(
        s,
        &[
            ("app/Cargo.toml", &manifest("app", "[workspace]\n[dependencies]\nanswer = { path = 'answer' }")),
            ("app/src/main.rs", "fn main() { assert_eq!(answer::N, 42) }"),
            ("app/answer/Cargo.toml", &manifest("answer", "")),
            ("app/answer/build.rs", generate),
            ("app/answer/src/lib.rs", r#"pub const N: u8 = include!(concat!(env!("OUT_DIR"), "/n"));"#),
        ],
    )?;
    trace(s, "cd app; cargo build --offline -q; target/debug/app")
}

/// Making the environment installs pip from Python's own wheels, and that pip then installs one more.
pub fn pip_install(s: &Scene) -> Result<()> {
    lay_out(
        s,
        &[
            ("tiny/tiny.py", "def main() -> None:\n    pass\n"),
            ("tiny/tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n"),
            ("tiny/tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
            ("tiny/tiny-1.dist-info/entry_points.txt", "[console_scripts]\ntiny = tiny:main\n"),
            ("tiny/tiny-1.dist-info/RECORD", ""),
        ],
    )?;
    // Python would also cache its own library's bytecode outside the tree.
    let script = "export PYTHONPYCACHEPREFIX=$HOME/bytecode
        mkdir wheels; (cd tiny; python3 -B -m zipfile -c ../wheels/tiny-1-py3-none-any.whl *)
        python3 -m venv env; env/bin/pip install -q --no-index --find-links wheels tiny; env/bin/tiny";
    trace(s, script)
}
