//! The commands of a shell script. The input is the script.

#![no_main]

use hookhost_commands::{Script, could_name, is_inside, parse, resolve};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for command in listed(text).commands {
        let paths = command.reads.iter().chain(&command.writes);
        for path in paths.chain(&command.cwd).take(8) {
            assert_eq!(resolve(None, path).as_ref(), Some(path));
            assert!(is_inside(path, "/") && could_name(path, path));
        }
        assert_eq!(command.subcommand(), command.operands().first().copied());
    }
    if !text.contains('\0') {
        quoted_text_is_one_argument(text);
    }
});

fn listed(text: &str) -> Script {
    parse(text, Some("/home/me/app"), Some("/home/me"))
}

fn quoted_text_is_one_argument(text: &str) {
    let script = listed(&format!("say '{}'", text.replace('\'', r"'\''")));
    assert!(script.complete && script.commands.len() == 1);
    assert_eq!(script.commands[0].args, [text]);
}
