//! `--help` and the shells' completions.

use super::Folder;

/// The indented lines below a heading.
fn section<'a>(help: &'a str, heading: &'a str) -> impl Iterator<Item = &'a str> {
    let below = help.lines().skip_while(move |&line| line != heading).skip(1);
    below.map_while(|line| line.strip_prefix("  "))
}

fn commands(folder: &Folder) -> Vec<String> {
    let help = folder.run("--help");
    let names = section(&help, "Commands:").filter_map(|line| line.split(' ').next());
    names.filter(|name| !matches!(*name, "" | "help")).map(Into::into).collect()
}

#[test]
fn every_command_has_examples_that_it_accepts() {
    let folder = Folder::new();
    let commands = commands(&folder);
    assert!(commands.len() >= 7, "{commands:?}");
    for command in commands {
        let help = folder.run(&format!("{command} --help"));
        assert!(section(&help, "Examples:").count() >= 2, "{command}");
        for example in section(&help, "Examples:") {
            let (_, line) = example.split_once("fenchel ").unwrap();
            let line = line.split(" > ").next().unwrap();
            assert!(line.starts_with(&format!("{command} ")), "{command}: {example}");
            // Their files are not there, which is bad input and not bad usage.
            folder.ends(if command == "completions" { 0 } else { 1 }, line);
        }
    }
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let folder = Folder::new();
    let commands = commands(&folder);
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = folder.run(&format!("completions {shell}"));
        for word in commands.iter().map(String::as_str).chain(["no-standardize", "psf"]) {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
    assert!(folder.ends(2, "completions csh").1.contains("bash"));
}
