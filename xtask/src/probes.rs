//! The committed eBPF object: how it is built, and the fingerprint that shows when it is stale.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use xshell::cmd;

use crate::apt;
use crate::host::{Host, say, walk, which};

const OBJECT: &str = "monitor/src/sensor/probes.o";
const FINGERPRINT: &str = "monitor/src/sensor/probes.sha256";

const CARGO_FLAGS: &str = "--package eyewit-ebpf --bin probes --features probes --profile probes --target bpfel-unknown-none -Zbuild-std=core";
/// Without the last, each small run of zeros is written by a call that goes a byte at a time.
const RUSTC_FLAGS: &str = "-Ctarget-cpu=v3 -Clink-arg=--btf -Clink-arg=--disable-expand-memcpy-in-order";
/// The crates whose code ends up in the object, by the start of their names.
const LINKED_CRATES: [&str; 4] = ["aya-ebpf", "aya-log-ebpf", "aya-log-common", "bytemuck"];

/// The linker reads rustc's bitcode, so its LLVM must be at least as new as rustc's.
const LLVM: &str = "22";
const BPF_LINKER: &str = "0.13.0";

pub fn build(host: &Host) -> Result<()> {
    let sh = &host.sh;
    let library = rust_src(host)?;
    let llvm = llvm(host)?;
    let linker = bpf_linker(host, &llvm)?;
    let private = private_paths(host, library)?;
    // Taken first, so that an edit made during the build leaves the object stale.
    let sources = sources_digest(host)?;

    say("Building the probes");
    let mut flags: Vec<_> = RUSTC_FLAGS.split(' ').map(String::from).collect();
    flags.extend(private.iter().map(|path| format!("--remap-path-prefix={}=", path.display())));
    cmd!(sh, "cargo build")
        .args(CARGO_FLAGS.split(' '))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env("CARGO_TARGET_BPFEL_UNKNOWN_NONE_LINKER", linker)
        .quiet()
        .run()?;

    let built = host.target.join("bpfel-unknown-none/probes/probes");
    let stripped = built.with_extension("o");
    cmd!(sh, "{llvm}/llvm-objcopy --strip-debug {built} {stripped}").quiet().run()?;
    let object = sh.read_binary_file(stripped)?;
    let text = String::from_utf8_lossy(&object);
    for path in &private {
        ensure!(!text.contains(&format!("{}/", path.display())), "the object names {}", path.display());
    }

    sh.write_file(OBJECT, &object)?;
    sh.write_file(FINGERPRINT, fingerprint(&sources, &object))?;
    say(format_args!("Wrote {OBJECT} ({} bytes) and its fingerprint: commit both", object.len()));
    Ok(())
}

pub fn check(host: &Host) -> Result<()> {
    say("Checking that the probe object is fresh");
    let mend = || format!("{OBJECT} is stale: run `cargo xtask probes` and commit the result");
    let object = host.sh.read_binary_file(OBJECT).with_context(mend)?;
    let recorded = host.sh.read_file(FINGERPRINT).with_context(mend)?;
    ensure!(recorded == fingerprint(&sources_digest(host)?, &object), mend());
    Ok(())
}

fn fingerprint(sources: &[u8], object: &[u8]) -> String {
    let hex = |digest: &[u8]| digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    format!("{}  sources\n{}  probes.o\n", hex(sources), hex(&Sha256::digest(object)))
}

/// A digest of all that goes into the object, the compiler aside.
fn sources_digest(host: &Host) -> Result<Vec<u8>> {
    let mut digest = Sha256::new();
    let mut add = |part: &[u8]| {
        digest.update((part.len() as u64).to_le_bytes());
        digest.update(part);
    };
    add(CARGO_FLAGS.as_bytes());
    add(RUSTC_FLAGS.as_bytes());
    add(profile(&host.sh.read_file("Cargo.toml")?).join("\n").as_bytes());
    add(linked_versions(&host.sh.read_file("Cargo.lock")?).join("\n").as_bytes());
    for path in walk(&host.root.join("monitor-ebpf"))? {
        // An editor's backup files must not count.
        if path.extension().is_some_and(|extension| extension == "rs" || extension == "toml") {
            add(path.strip_prefix(&host.root)?.as_os_str().as_encoded_bytes());
            add(&fs::read(&path)?);
        }
    }
    Ok(digest.finalize().to_vec())
}

/// The settings of the `probes` profile in the workspace's manifest.
fn profile(manifest: &str) -> Vec<&str> {
    let table = manifest.lines().skip_while(|line| *line != "[profile.probes]").skip(1);
    table.take_while(|line| !line.starts_with('[')).filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

/// The lock file's `name` and `version` lines for the linked crates.
fn linked_versions(lock: &str) -> Vec<&str> {
    let is_linked = |package: &&str| LINKED_CRATES.iter().any(|name| package.starts_with(&format!("name = \"{name}")));
    lock.split("[[package]]\n").filter(is_linked).flat_map(|package| package.lines().take(2)).collect()
}

/// The folders of this machine that source paths start with. rustc applies the last match, so the widest is first.
fn private_paths(host: &Host, library: PathBuf) -> Result<Vec<PathBuf>> {
    let sh = &host.sh;
    cmd!(sh, "cargo fetch --quiet").quiet().run()?;
    let cargo_home = PathBuf::from(env::var_os("CARGO_HOME").context("CARGO_HOME is not set")?);
    let mut paths = vec![host.root.clone(), host.target.clone(), library];
    // Each of these is named after its registry's host. There are none with vendored sources.
    paths.extend(sh.read_dir(cargo_home.join("registry/src")).unwrap_or_default());
    Ok(paths)
}

/// The standard library's sources, from which `core` is built for BPF.
fn rust_src(host: &Host) -> Result<PathBuf> {
    let sh = &host.sh;
    let sources = Path::new(&cmd!(sh, "rustc --print sysroot").read()?).join("lib/rustlib/src/rust");
    if !sources.join("library/core").exists() {
        say("Installing rust-src");
        cmd!(sh, "rustup component add rust-src")
            .quiet()
            .run()
            .with_context(|| format!("put this toolchain's rust-src in {}", sources.display()))?;
    }
    Ok(sources)
}

/// The folder of LLVM's programs.
fn llvm(host: &Host) -> Result<PathBuf> {
    let sh = &host.sh;
    let find = || {
        [format!("llvm-config-{LLVM}"), "llvm-config".into()].iter().find_map(|config| {
            let answer = cmd!(sh, "{config} --version --bindir").read().ok()?;
            let (version, folder) = answer.split_once('\n')?;
            (version.split('.').next() == Some(LLVM)).then(|| PathBuf::from(folder))
        })
    };
    if find().is_none() {
        apt::install(host, &format!("llvm-{LLVM}-dev"))?;
    }
    find().with_context(|| format!("put LLVM {LLVM}'s llvm-config on PATH"))
}

fn bpf_linker(host: &Host, llvm: &Path) -> Result<PathBuf> {
    let sh = &host.sh;
    let prefix = host.cache("bpf-linker");
    let ours = prefix.join("bin/bpf-linker");
    let fits = |linker: &PathBuf| cmd!(sh, "{linker} --version").read().is_ok_and(|said| said.ends_with(BPF_LINKER));
    if let Some(linker) = which("bpf-linker").into_iter().chain([ours.clone()]).find(fits) {
        return Ok(linker);
    }
    say(format_args!("Building bpf-linker {BPF_LINKER}"));
    let path = env::var_os("PATH").unwrap_or_default();
    cmd!(sh, "cargo install bpf-linker --locked --version {BPF_LINKER} --root {prefix}")
        .args(["--no-default-features", &format!("--features=llvm-{LLVM}")])
        .env("PATH", env::join_paths([llvm.to_owned()].into_iter().chain(env::split_paths(&path)))?)
        .quiet()
        .run()?;
    Ok(ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_linked_crates_count() {
        let lock = "[[package]]\nname = \"aya\"\nversion = \"1\"\ndependencies = [\n \"aya-ebpf\",\n]\n\n\
                    [[package]]\nname = \"aya-ebpf-cty\"\nversion = \"2\"\nsource = \"anywhere\"\n";
        assert_eq!(linked_versions(lock), ["name = \"aya-ebpf-cty\"", "version = \"2\""]);
    }

    #[test]
    fn only_the_probes_profile_counts() {
        let manifest = "[profile.dev]\ndebug = 1\n[profile.probes]\n# Why.\nlto = true\n\n[other]\nkey = 2\n";
        assert_eq!(profile(manifest), ["lto = true"]);
    }
}
