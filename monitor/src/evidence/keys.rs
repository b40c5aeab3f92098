//! The key behind pseudonyms. It lives outside the store, so that a copy of the store gives no way to test a guess.

use std::{
    fs::{self, File, OpenOptions},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::{Result, anyhow};
use eyewit_core::redact::KEY_BYTES;

const FILE: &str = "pseudonym.v1.key";

/// Makes the key if the folder has none.
pub fn pseudonym_key(folder: &Path) -> Result<[u8; KEY_BYTES]> {
    let (path, lock) = (folder.join(FILE), File::open(folder)?);
    lock.lock()?;
    if !path.try_exists()? {
        let (draft, mut key) = (path.with_extension("new"), [0; KEY_BYTES]);
        getrandom::fill(&mut key)?;
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&key)?;
        file.sync_all()?;
        fs::rename(draft, &path)?;
        lock.sync_all()?;
    }
    fs::read(&path)?.try_into().map_err(|_| anyhow!("{FILE} is damaged: a key is {KEY_BYTES} bytes long"))
}
