//! Ordinary users for a guest, and Debian's own `sudo`, PAM and `dash` for them to work with.
//!
//! `alice` may use sudo and `bob` may not. The password of both is `sesame`.

use anyhow::Result;

use super::Guest;
use crate::apt;
use crate::host::Host;

const PASSWD: &str = "\
root:x:0:0::/root:/bin/sh
alice:x:1000:1000::/tmp:/usr/bin/dash
bob:x:1001:1001::/tmp:/usr/bin/dash
";

const GROUP: &str = "\
root:x:0:
sudo:x:27:alice
users:x:100:alice,bob
alice:x:1000:
bob:x:1001:
";

/// From `busybox mkpasswd -m sha512 sesame guest`.
const PASSWORD_HASH: &str =
    "$6$guest$fiI4NgPXNjHYpr1C4q746f8LqRszfjJNsKRjo6fS3eB5MvA66FlY4QgLSiC3SjIIVtzj4XWLcN7mbIWdQlvnM0";

/// What `pam-auth-update` generates on a stock system, without its jumps.
const PAM: [(&str, &str); 4] = [
    ("common-auth", "auth required pam_unix.so nullok\n"),
    ("common-account", "account required pam_unix.so\n"),
    ("common-session", "session required pam_unix.so\n"),
    ("common-session-noninteractive", "session required pam_unix.so\n"),
];

impl Guest {
    pub fn add_accounts(&mut self, host: &Host) -> Result<()> {
        let tree = apt::unpack(host, &["sudo", "libpam-modules", "dash"])?;
        let image = &mut self.image;
        image.search_libraries_in(&tree)?;
        image.program("/usr/bin/dash", &tree.join("bin/dash"))?;

        for path in [
            "usr/bin/sudo",
            "usr/libexec/sudo/sudoers.so",
            "lib/x86_64-linux-gnu/security/pam_limits.so",
            "lib/x86_64-linux-gnu/security/pam_unix.so",
        ] {
            image.program(format!("/{path}"), &tree.join(path))?;
        }
        for path in ["etc/pam.d/sudo", "etc/security/limits.conf", "etc/sudoers.d/README"] {
            image.file(format!("/{path}"), &tree.join(path))?;
        }
        image.write("/usr/bin/sudo", 0o4755, host.sh.read_binary_file(tree.join("usr/bin/sudo"))?);
        image.write("/etc/sudoers", 0o440, host.sh.read_binary_file(tree.join("etc/sudoers"))?);
        for (name, rules) in PAM {
            image.write(format!("/etc/pam.d/{name}"), 0o644, rules);
        }

        let shadow = ["root", "alice", "bob"].map(|user| format!("{user}:{PASSWORD_HASH}:::::::\n"));
        image.write("/etc/shadow", 0o600, shadow.concat());
        image.write("/etc/passwd", 0o644, PASSWD);
        image.write("/etc/group", 0o644, GROUP);
        Ok(())
    }
}
