//! `eyewit doctor` on a machine that can run eyewit. The guest tests take BTF, cgroups and privilege away.

use super::harness::Sandbox;

#[test]
fn all_is_well_and_it_says_what_the_probes_see() {
    let sandbox = Sandbox::new();
    let text = sandbox.eyewit(&["doctor"]).finish().exits(0).stdout();
    for subject in ["kernel", "BTF", "cgroup v2", "privilege", "probes", "store", "keys"] {
        assert!(text.contains(&format!("✓ {subject}")), "{subject} in:\n{text}");
    }
    let release = nix::sys::utsname::uname().unwrap().release().display().to_string();
    assert!(text.contains(&release) && text.contains("hook set") && !text.contains('✗'), "{text}");
    assert_eq!(sandbox.evidence().effects, []);
}

#[test]
fn it_names_each_thing_that_is_wrong_with_its_mend() {
    let mut sandbox = Sandbox::new().after("touch file");
    (sandbox.store, sandbox.keys) = (sandbox.path("file/store").into(), sandbox.path("file/keys").into());
    let text = sandbox.eyewit(&["doctor"]).finish().exits(1).stdout();
    for phrase in ["✓ probes", "✗ store", "file/store", "--store", "✗ keys", "file/keys", "--keys"] {
        assert!(text.contains(phrase), "{phrase} in:\n{text}");
    }
}
