//! What the witness needs to know of the caller's surroundings, taken before the command can change any of it.

use std::{
    env,
    ffi::OsStr,
    fs,
    io::{self, IsTerminal},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use super::Order;
use crate::{control::Request, receiver::Upstreams, sensor::Sensitive};

/// The endings of the names of the variables that say where a model is.
const MODEL_VARIABLES: [&str; 4] = ["_BASE_URL", "_API_BASE", "AZURE_OPENAI_ENDPOINT", "OLLAMA_HOST"];
const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok()
}

/// Fails before anyone is asked for a password.
pub fn find_program(program: &OsStr) -> Result<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let (found, shown) = (which::which_in(program, Some(search_path), "."), program.display());
    match (found, program.as_bytes().contains(&b'/')) {
        (Ok(found), _) => Ok(found),
        (Err(_), true) if Path::new(program).is_file() => {
            bail!("{shown} is not executable\nMake it so with chmod +x, or name its interpreter first.")
        }
        (Err(_), true) => bail!("there is no program at {shown}\nCheck the path after `--`."),
        (Err(_), false) => {
            bail!("there is no command {shown} on your PATH\nCheck its spelling, or give its full path.")
        }
    }
}

pub fn describe(order: &Order) -> Result<Request> {
    let Order { command, otlp, hooks, sensitive, places, .. } = *order;
    let folder = env::current_dir().context("the working folder is gone")?;
    let home = env::home_dir().unwrap_or_default();
    let values = |is_wanted: &dyn Fn(&str) -> bool| {
        let texts = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        texts.filter(|(name, _)| is_wanted(&name.to_ascii_uppercase())).map(|(_, value)| value).collect()
    };
    Ok(Request {
        command: command.iter().map(|word| word.as_bytes().to_vec()).collect(),
        sensitive: Sensitive::new(sensitive, &folder, &home)?,
        folder: folder.into_os_string().into_vec(),
        home: home.into_os_string().into_vec(),
        hooks,
        inherited_files: open_files().context("cannot list /proc/self/fd\nMount /proc.")?,
        model_urls: values(&|name| MODEL_VARIABLES.iter().any(|ending| name.ends_with(ending))),
        proxy_urls: values(&|name| PROXY_VARIABLES.contains(&name)),
        upstreams: Upstreams::from_env(variable)?,
        otlp,
        places: places.absolute()?,
        is_live: io::stderr().is_terminal(),
        setup: Default::default(),
        log_filter: variable("EYEWIT_LOG").unwrap_or_else(|| "warn".to_owned()),
    })
}

/// The files that the command will be handed open.
fn open_files() -> io::Result<Vec<Vec<u8>>> {
    let links = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.path()).filter(|link| link.is_file());
    let paths = links.filter_map(|link| Some(fs::read_link(link).ok()?.into_os_string().into_vec()));
    Ok(paths.map(|path| path.strip_suffix(b" (deleted)").map_or_else(|| path.clone(), <[u8]>::to_vec)).collect())
}
