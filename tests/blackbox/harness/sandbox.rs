//! One test's temporary folders, and the commands that it runs in them.

use std::{ffi::OsStr, fs, path::PathBuf, thread};

use rusqlite::{Connection, OpenFlags};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::{EYEWIT, Evidence, Job, SEARCH_PATH, puppet};

pub struct Sandbox {
    /// Where commands start. It is empty at first.
    pub workspace: PathBuf,
    pub store: PathBuf,
    pub keys: PathBuf,
    home: PathBuf,
    _root: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        assert!(nix::unistd::geteuid().is_root(), "these tests need root: run `cargo xtask test`");
        let root = TempDir::with_prefix("eyewit-test-").unwrap();
        let real_root = root.path().canonicalize().unwrap();
        let [workspace, store, keys, home] = ["workspace", "store", "keys", "home"].map(|name| real_root.join(name));
        fs::create_dir(&workspace).and_then(|()| fs::create_dir(&home)).unwrap();
        Self { workspace, store, keys, home, _root: root }
    }

    /// A command that eyewit does not watch. It has none of the caller's proxies, collectors or API keys.
    pub fn outside(&self, command: impl IntoIterator<Item: AsRef<OsStr>>) -> Job {
        Job::new(&self.workspace, command).env("PATH", SEARCH_PATH).env("HOME", &self.home).env("TERM", "xterm")
    }

    /// eyewit with this sandbox's store and keys. `words` start with the subcommand.
    pub fn eyewit(&self, words: &[&str]) -> Job {
        let places = ["--store".as_ref(), self.store.as_os_str(), "--keys".as_ref(), self.keys.as_os_str()];
        self.outside([EYEWIT]).options(words).options(places)
    }

    /// `eyewit run -- COMMAND`
    pub fn run(&self, command: impl IntoIterator<Item: AsRef<OsStr>>) -> Job {
        self.eyewit(&["run"]).operands(["--"]).operands(command)
    }

    /// `eyewit run` of an agent that follows `script`.
    pub fn agent(&self, script: &str) -> Job {
        self.run(puppet(script))
    }

    /// The objects that a listing, such as `effects --kind exec`, prints with `--json`.
    #[track_caller]
    pub fn list<T: DeserializeOwned>(&self, listing: &str) -> Vec<T> {
        let words: Vec<_> = listing.split(' ').chain(["--json"]).collect();
        let listed = self.eyewit(&words).finish().exits(0);
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in {line}"));
        listed.stdout().lines().map(parse).collect()
    }

    /// Of all runs.
    pub fn evidence(&self) -> Evidence {
        Evidence { effects: self.list("effects"), findings: self.list("findings"), workspace: self.workspace.clone() }
    }

    /// All that someone with a copy of the store could read: its files, and each block decompressed.
    pub fn stored_bytes(&self) -> Vec<u8> {
        let files = fs::read_dir(&self.store).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
        let mut bytes: Vec<u8> = files.flat_map(|file| fs::read(file).unwrap()).collect();
        let database = Connection::open_with_flags(self.database(), OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let mut select = database.prepare("SELECT body FROM blocks").unwrap();
        for body in select.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
            bytes.extend(zstd::decode_all(&*body.unwrap()).unwrap());
        }
        bytes
    }

    pub fn database(&self) -> PathBuf {
        self.store.join("evidence.db")
    }

    /// The absolute path of a file in the workspace.
    pub fn path(&self, name: &str) -> String {
        self.workspace.join(name).display().to_string()
    }

    pub fn has(&self, name: &str) -> bool {
        self.workspace.join(name).exists()
    }

    /// Prepares the workspace with a shell script. A program that this process wrote could be held open by another
    /// test's fork, and then fail to start.
    #[track_caller]
    pub fn after(self, script: &str) -> Self {
        self.outside(["sh", "-ec", script]).finish().exits(0);
        self
    }
}

/// A test that fails shows its evidence.
impl Drop for Sandbox {
    fn drop(&mut self) {
        if thread::panicking() {
            for listing in ["effects", "findings"] {
                println!("{}", self.eyewit(&[listing]).finish().stdout());
            }
        }
    }
}
