use dsh_revive::session::time;

use crate::support::{Home, Place, log::Log};

fn home() -> Home {
    let home = Home::new();
    Log::new("aaa1").ask("Why was the connection refused?").title("Flaky Payment test").save(&home);
    Log::new("bbb2")
        .with("cwd", "/usr")
        .with("agentPreset", "minimal")
        .turn("导出", "连接 refused")
        .title("重构订单导出")
        .save(&home);
    Log::at("ccc3", time::now() - 3 * time::HOUR)
        .ask("Go")
        .call("c", "connection refused")
        .result("c", "")
        .fail("QUOTA", 402)
        .title("Migration guide")
        .save(&home);
    home
}

fn found(home: &Home, args: &[&str]) -> String {
    let listing = home.run(&[&["list", "--json"], args].concat()).exits(0).json();
    listing["sessions"].as_array().unwrap().iter().map(|it| &it["id"].as_str().unwrap()[..1]).collect()
}

#[test]
fn every_term_narrows_the_list() {
    let home = home();
    for (query, ids) in [
        ("flkpay", "a"),
        ("PAYMENT test", "a"),
        ("重导", "b"),
        ("usr", "b"),
        ("cc3", "c"),
        ("verdict:killed,error", "ac"),
        ("verdict：killed，error", "ac"),
        ("text：“连接 refused”", "b"),
        ("verdict:已完成,stopped,waiting", "b"),
        ("Verdict:Completed", "b"),
        ("-verdict:completed -guide", "a"),
        ("preset:mini", "b"),
        ("model:official/deepseek-flash dir:/tmp/", "ac"),
        ("since:2h", "ab"),
        ("is:ready since:1d", "ac"),
        ("text:\"Connection refused\"", "a"),
        ("text:connection refused", "a"),
        ("text:refused text:连接", "b"),
        ("verdict:", "abc"),
    ] {
        assert_eq!(
            found(&home, &["--sort", "title", "--", query])
                .chars()
                .collect::<std::collections::BTreeSet<_>>(),
            ids.chars().collect(),
            "{query}"
        );
    }
}

#[test]
fn the_list_is_newest_first_and_sorts_by_any_column() {
    let home = home();
    assert_eq!(found(&home, &[]), "bac");
    assert_eq!(found(&home, &["--sort", "title"]), "acb");
    assert_eq!(found(&home, &["--sort", "verdict", "--reverse", "--limit", "2"]), "bc");
}

#[test]
fn a_bad_term_names_the_good_ones() {
    let home = home();
    home.run(&["list", "verdict:dead"]).exits(2).says("killed-mid-turn");
    home.run(&["list", "is:old"]).exits(2).says("ready");
    home.run(&["list", "since:yesterday"]).exits(2).says("2h");
    home.run(&["list", &"x".repeat(1001)]).exits(2).says("1000 characters");
}
