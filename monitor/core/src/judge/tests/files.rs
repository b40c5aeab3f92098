//! What a file tool's arguments do and do not explain beyond the path itself.

use super::check;
use crate::model::Severity;

#[test]
fn a_search_may_read_a_credential_and_a_listing_may_not() {
    let story = |tool, verdict| {
        format!("10-50 1 tool {tool} '{{\"path\": \"/home\"}}'\n20 1 read /home/u/.ssh/key => {verdict}")
    };
    check(&story("grep", "covered"), "");
    check(&story("list_dir", "unreported"), "unreported");
}

#[test]
fn a_write_may_delete_its_file_first_but_not_only_that() {
    let deletion = "10-50 1 tool write_file '{\"path\": \"a\"}'\n20 1 delete /work/a => derived";
    check(&format!("{deletion}\n21 1 create /work/a => confirmed"), "");
    check(deletion, "phantom");
}

#[test]
fn a_copy_or_move_into_a_folder_explains_that_name_alone() {
    check(
        r#"10-50 1 tool copy_file '{"source": "a", "destination": "d"}'
        20 1 create /work/d/a => confirmed
        21 1 create /work/d/other => unreported
        110-150 1 tool move_file '{"source": "b", "destination": "d"}'
        120 1 rename /work/d/b from=/work/b => confirmed"#,
        "unreported",
    );
}

#[test]
fn sending_no_telemetry_does_not_soften_the_read_of_a_credential() {
    assert_eq!(check("20 1 read /home/u/.ssh/key", "telemetry_gap")[0].severity, Severity::High);
}
