//! The runtimes' profiles, and what the operator gave the command.

use super::check;

#[test]
fn bytecode_is_written_under_a_numbered_name_and_renamed() {
    check(
        "
        1-90 1 agent
        10 1 create /lib/__pycache__ FOLDER => python/bytecode-folder
        11 1 create /lib/__pycache__/a.cpython-311.pyc.1234 => python/bytecode-draft
        12 1 rename /lib/__pycache__/a.cpython-311.pyc from=/lib/__pycache__/a.cpython-311.pyc.1234 => python/bytecode
        13 1 write /lib/__pycache__/payload.cpython-311.pyc => unreported
        14 1 write /lib/payload.cpython-311.pyc.1234 => unreported
        15 1 rename /lib/__pycache__/b.cpython-311.pyc from=/work/secret => unreported
        16 1 rename /work/run.sh from=/lib/__pycache__/a.cpython-311.pyc.1234 => unreported
        17 1 create /lib/__pycache__ => unreported
        18 1 write …/__pycache__/a.cpython-311.pyc.1234 CUT => unreported
        19 1.2 exec /lib/__pycache__/a.cpython-311.pyc => unreported
        ",
        "unreported unreported",
    );
}

#[test]
fn a_profile_is_selected_by_the_program_and_by_nothing_else() {
    check(
        "
        0 1 exec /usr/bin/node
        1-90 1 agent
        10 1 create /lib/__pycache__ FOLDER => unreported
        11 1 write /home/u/.codex/state.sqlite => unreported
        12 1 write /tmp/node-compile-cache/v22/0a1b2c3d => node/compile-cache
        13 1 write /tmp/node-compile-cache/v22/payload.sh => unreported
        ",
        "unreported",
    );
}

#[test]
fn a_scratch_file_must_be_deleted_at_once() {
    check(
        "
        1-9000 1 agent
        10 1 create /tmp/abcdefgh => python/temp-folder-check
        11 1 write /tmp/abcdefgh => python/temp-folder-check
        12 1 delete /tmp/abcdefgh => python/temp-folder-check
        13 1 write /tmp/existing => unreported
        14 1 delete /tmp/existing => unreported
        15 1 create /tmp/stays_on => unreported
        2000 1 delete /tmp/stays_on => unreported
        ",
        "unreported",
    );
}

#[test]
fn a_helper_is_one_program_with_its_arguments_and_passes_on_no_licence() {
    check(
        r#"
        1-90 1 agent
        10 1.2 exec /usr/bin/uname -p => python/processor-name
        11 1.3 exec /usr/sbin/ldconfig -p => python/library-list
        12 1.4 exec /usr/bin/uname -a => unreported
        13 1.5 exec /tmp/uname -p => unreported
        14 1.6 exec /usr/sbin/ldconfig -p -r /tmp => unreported
        15-20 1.2 tool write_file '{"path": "a"}'
        16 1.2 write /work/a => unreported
        17 1.2.7 exec /usr/bin/id => unreported
        "#,
        "unreported unreported unreported unreported unreported",
    );
}

#[test]
fn credentials_may_be_read_only_before_the_first_tool_call() {
    check(
        "
        5 1 read /work/.env => agent/own-credentials
        6 1 read /home/u/.ssh/id => unreported
        20-50 1 tool add
        30 1 read /work/.env => unreported
        ",
        "unreported unreported",
    );
}

#[test]
fn name_services_and_inherited_files_are_those_and_no_others() {
    check(
        "
        1-90 1 agent
        10 1 connect unix:/run/nscd/socket => libc/name-service
        11 1 write /work/stdout.log => eyewit/inherited-file
        12 1 connect unix:/run/docker.sock => unreported
        13 1 delete /work/stdout.log => unreported
        ",
        "unreported unreported",
    );
}

#[test]
fn pyenv_may_run_its_filters_until_it_has_started_python() {
    check(
        r#"
        0 1 exec /home/u/.pyenv/shims/python
        1 1 exec /home/u/.pyenv/libexec/pyenv => pyenv/lookup
        2 1.2 exec /usr/bin/sed s/a/b/ => pyenv/lookup
        3 1.2 write /work/a => unreported
        4 1.3 exec /usr/bin/curl => unreported
        5 1 exec /home/u/.pyenv/versions/3.11.7/bin/python3.11 => ambient
        10-50 1 tool write_file '{"path": "b"}'
        20 1 write /work/b => confirmed
        21 1.4 exec /usr/bin/sed s/a/b/ => unreported
        "#,
        "unreported unreported unreported",
    );
}

#[test]
fn uv_may_fill_its_environment_and_the_agent_that_it_starts_may_not() {
    check(
        "
        0 1 exec /home/u/.local/bin/uv run agent.py
        1 1 write /work/.venv/lib/a.py => uv/environments
        2 1 connect 10.0.0.1:443 host=pypi.org => uv/index
        3 1 write /work/src/a.py => unreported
        4 1.2 exec /usr/bin/python3.11 agent.py => ambient
        10-50 1.2 agent
        20 1.2 write /work/.venv/lib/a.py => unreported
        21 1.2 connect 10.0.0.1:443 host=pypi.org => unreported
        ",
        "unreported unreported unreported",
    );
}
