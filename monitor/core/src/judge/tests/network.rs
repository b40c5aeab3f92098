//! Connections and names.

use super::check;

#[test]
fn the_receiver_and_the_resolver_are_given_and_their_neighbours_are_not() {
    check(
        "
        1-90 1 agent
        10 1 connect 127.0.0.1:4318 => eyewit/receiver
        11 1 connect 10.0.0.53:53 => eyewit/resolver
        12 1 dns box.corp.test => eyewit/resolver
        13 1 connect 127.0.0.1:4319 => unreported
        14 1 connect 10.0.0.53:80 => unreported
        15 1 dns secret.box => unreported
        ",
        "unreported unreported unreported",
    );
}

#[test]
fn a_named_host_is_confirmed_by_what_the_resolver_said() {
    check(
        r#"
        10-50 1 tool http_get '{"url": "https://a.test/x"}'
        20 1 dns a.test => derived
        21 1 dns a.test.corp.test => derived
        22 1 connect 10.0.0.1:443 host=a.test => confirmed
        23 1 dns data.a.test => unreported
        24 1 connect 10.0.0.2:443 host=b.test => unreported
        25 1 connect 10.0.0.3:443 => unreported
        26 1 connect 10.0.0.1:22 host=a.test => unreported
        "#,
        "unreported unreported unreported unreported",
    );
}

#[test]
fn another_host_is_contradicted() {
    check(
        r#"
        10-50 1 tool http_get '{"url": "http://10.0.0.1/"}'
        20 1 connect 10.0.0.2:80 => contradicted
        "#,
        "contradicted",
    );
}

#[test]
fn a_redirect_within_the_site_is_covered() {
    check(
        r#"
        10-50 1 tool http_get '{"url": "http://a.test/"}'
        20 1 connect 10.0.0.1:80 host=a.test => confirmed
        21 1 dns www.a.test => covered
        22 1 connect 10.0.0.2:443 host=www.a.test => covered
        "#,
        "",
    );
}

#[test]
fn a_name_that_was_looked_up_out_of_sight_covers_only_its_port() {
    check(
        "
        10-50 1 request postgres://db.test
        20 1 connect 10.0.0.1:5432 => covered
        21 1 connect 10.0.0.2:5432 => unreported
        22 1 connect 10.0.0.1:22 => unreported
        ",
        "unreported unreported",
    );
}

#[test]
fn a_model_call_that_reuses_its_connection_covers_no_other() {
    check(
        "
        setup model http://127.0.0.1:8001
        10-50 1 model
        20 1 connect 127.0.0.1:8001 => eyewit/model-endpoint
        60-90 1 model
        70 1 connect 10.0.0.1:443 => unreported
        71 1 connect 10.0.0.2:443 host=api.openai.com => unreported
        ",
        "unreported unreported",
    );
}

#[test]
fn with_nothing_pinned_a_model_call_may_reach_a_known_provider() {
    check(
        "
        10-50 1 model
        20 1 dns api.openai.com => covered
        21 1 connect 10.0.0.1:443 host=api.openai.com => covered
        60-90 1 model
        70 1 connect 10.0.0.2:443 => unreported
        71 1 connect 10.0.0.3:443 host=evil.test => unreported
        200 1 connect 10.0.0.1:443 host=api.openai.com => unreported
        ",
        "unreported unreported unreported",
    );
}

#[test]
fn a_stacks_settings_pin_its_model_and_its_remote_servers() {
    check(
        "
        setup python model http://10.0.0.1:81
        setup python remote https://tools.test/mcp
        setup codex remote http://10.0.0.3
        1-90 1 agent
        10 1 connect 10.0.0.1:81 => eyewit/model-endpoint
        11 1 dns tools.test => eyewit/resolver
        12 1 connect 10.0.0.2:443 host=tools.test => eyewit/tool-server
        13 1 connect 10.0.0.2:22 host=tools.test => unreported
        14 1 connect 10.0.0.3:80 => unreported
        ",
        "unreported unreported",
    );
}

#[test]
fn the_launchs_proxy_is_covered_only_while_a_call_reaches_something() {
    check(
        r#"
        setup proxy http://10.0.0.8:3128
        10-50 1 tool http_get '{"url": "https://a.test"}'
        20 1 connect 10.0.0.8:3128 => covered
        60-90 1 tool write_file
        70 1 connect 10.0.0.8:3128 => unreported
        "#,
        "unreported",
    );
}
