//! An exec names what really ran, and keeps the boundaries of its arguments.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::thread;

use anyhow::{Context, Result, ensure};

use super::TRUE;
use crate::case::Case;
use crate::diff;
use crate::expected::{Expected, effect, exec};
use crate::run::Observed;
use crate::scene::Scene;
use crate::sys::{Argument, NULL, c, execute, open, own};

pub const CASES: &[Case] = crate::cases![through_a_symlink, script, script_of_a_script, deleted_file, execveat];

pub const ARGV: &[Case] = crate::cases![
    memfd,
    from_a_thread,
    through_the_loader,
    boundaries => tells_arguments_apart,
    long_arguments => tells_arguments_apart,
];

fn through_a_symlink(s: &Scene) -> Result<()> {
    fs::copy(TRUE, "real")?;
    symlink("real", "alias")?;
    s.start()?;
    s.runs(exec("real").args(&["x"]), || execute("./alias", &["disguise", "x"]))
}

fn write_script(name: &str, interpreter: &str) -> io::Result<()> {
    fs::write(name, format!("#!{interpreter} option\n"))?;
    fs::set_permissions(name, Permissions::from_mode(0o755))
}

/// The interpreter opens the program by name, after the exec.
fn interpreted(program: &str, interpreter: &str) -> Expected {
    exec(program).marked("unverified").with(|facts| facts.interpreter = Some(interpreter.into()))
}

fn runs_script(s: &Scene, name: &str) -> Result<()> {
    s.start()?;
    let expected = interpreted(name, TRUE).args(&["x", "y"]);
    s.runs(expected, || execute(format!("./{name}"), &[name, "x", "y"]))
}

fn script(s: &Scene) -> Result<()> {
    write_script("script", TRUE)?;
    runs_script(s, "script")
}

fn script_of_a_script(s: &Scene) -> Result<()> {
    write_script("inner", TRUE)?;
    write_script("outer", "./inner")?;
    runs_script(s, "outer")
}

fn execute_at(start: &File, name: &str, flags: i32) -> io::Result<i64> {
    let argv = [c"true".word(), NULL];
    sys!(SYS_execveat, start, &c(name), argv.as_ptr(), NULL, flags)
}

fn deleted_file(s: &Scene) -> Result<()> {
    fs::copy(TRUE, "gone")?;
    let program = File::open("gone")?;
    fs::remove_file("gone")?;
    s.start()?;
    s.runs(exec("gone").marked("unlinked"), || execute_at(&program, "", libc::AT_EMPTY_PATH))
}

fn execveat(s: &Scene) -> Result<()> {
    s.prepare(&["bin/"])?;
    fs::copy(TRUE, "bin/program")?;
    write_script("bin/script", TRUE)?;
    // An interpreter opens its script through the descriptor, which must therefore stay open.
    let folder = own(sys!(SYS_dup, &open("bin", libc::O_PATH)?)?);
    s.start()?;
    s.runs(exec("bin/program"), || execute_at(&folder, "program", 0))?;
    let script = interpreted("bin/script", TRUE);
    s.runs(script, || execute_at(&folder, "script", 0))
}

fn memfd(s: &Scene) -> Result<()> {
    let mut memory = own(sys!(SYS_memfd_create, c"payload", libc::MFD_CLOEXEC)?);
    io::copy(&mut File::open(TRUE)?, &mut memory)?;
    s.start()?;
    s.runs(effect("exec", "/memfd:payload").marked("unlinked"), || execute_at(&memory, "", libc::AT_EMPTY_PATH))
}

/// The thread takes over its leader's pid.
fn from_a_thread(s: &Scene) -> Result<()> {
    s.start()?;
    s.runs(exec(TRUE), || thread::spawn(|| execute(TRUE, &["true"])).join().unwrap_or(Ok(0)))
}

fn through_the_loader(s: &Scene) -> Result<()> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let loader = maps.split_whitespace().find(|word| word.contains("/ld-linux")).context("no loader is mapped")?;
    s.start()?;
    let expected = interpreted(TRUE, loader).args(&["x"]);
    s.runs(expected, || execute(loader, &["ld.so", TRUE, "x"]))
}

fn run_with(s: &Scene, args: &[&[u8]], may_be_cut: bool) -> Result<()> {
    let argv: Vec<_> = [&b"true"[..]].iter().chain(args).map(|arg| OsStr::from_bytes(arg)).collect();
    let expected = exec(TRUE).args(args);
    s.runs(if may_be_cut { expected.or_marked("cut") } else { expected }, || execute(TRUE, &argv))
}

fn boundaries(s: &Scene) -> Result<()> {
    let lists: [&[&[u8]]; 12] = [
        &[],
        &[b""],
        &[b"", b""],
        &[b"a", b"b"],
        &[b"a b"],
        &[b"a\nb"],
        &[b"a", b"", b"b"],
        &[b"a", b"b", b""],
        &[b"\xff"],
        &[b"\xfe"],
        &[br"\xff"],
        &[b"a", b"b"],
    ];
    s.start()?;
    lists.iter().try_for_each(|args| run_with(s, args, false))
}

/// Lists that differ only in their last byte.
fn long_arguments(s: &Scene) -> Result<()> {
    let (longest, short) = (vec![b'a'; (128 << 10) - 1], vec![b'a'; 127]);
    s.start()?;
    for last in [b"x", b"y", b"x"] {
        run_with(s, &[&[&longest[1..], last].concat()], false)?;
        run_with(s, &[&vec![&short[..]; 1024][..], &[last]].concat(), false)?;
        run_with(s, &[&longest, &longest, &longest, &longest, last], true)?;
    }
    Ok(())
}

/// Values are pseudonyms, so what can be checked is that two lists are equal in the evidence only if they were.
pub fn tells_arguments_apart(observed: &Observed) -> Result<()> {
    diff::exact(observed)?;
    let pairs = observed.expected.iter().zip(observed.effects).enumerate();
    let whole: Vec<_> =
        pairs.filter(|(_, (expected, effect))| expected.args.is_some() && !effect.facts.has("cut")).collect();
    for ((i, (a, seen_a)), (j, (b, seen_b))) in whole.iter().flat_map(|one| whole.iter().map(move |other| (one, other)))
    {
        let (was_same, is_same) = (a.args == b.args, seen_a.argv == seen_b.argv);
        ensure!(was_same == is_same, "execs {i} and {j} had the same arguments: {was_same}; but eyewit says {is_same}");
    }
    Ok(())
}
