//! Scripts that are too deep or too large end as incomplete, on a small stack.

use crate::listed;

fn is_complete(text: String) -> bool {
    let thread = std::thread::Builder::new().stack_size(1 << 20);
    thread
        .spawn(move || listed(&text).complete)
        .unwrap()
        .join()
        .unwrap()
}

#[test]
fn nesting() {
    for (open, close) in [
        ("( ", " )"),
        ("{ ", "; }"),
        ("a $(", ")"),
        ("a \"$(", ")\""),
        ("a <(", ")"),
        ("${a:-", "}"),
        ("$((1+", "))"),
        ("a=(", ")"),
        ("if a; then ", "; fi"),
        ("while a; do ", "; done"),
        ("case a in a) ", ";; esac"),
        ("f() { ", "; }"),
        ("sudo ", ""),
        ("eval ", ""),
        ("find -exec ", ""),
    ] {
        for depth in [40, 5_000] {
            let text = [open.repeat(depth), "a".into(), close.repeat(depth)].concat();
            assert!(!is_complete(text), "{depth} of {open}");
        }
    }
    assert!(is_complete(format!(
        "{}a{}",
        "a $(".repeat(20),
        ")".repeat(20)
    )));
}

#[test]
fn nesting_of_several_kinds_at_once() {
    let inner = format!("{}a{}", "a \"$(".repeat(15), ")\"".repeat(15));
    assert!(!is_complete(format!(
        "{}'{inner}'",
        "command ".repeat(20) + "eval "
    )));
    let deep = format!("{}X{}", "{ ".repeat(30), "; }".repeat(30));
    let text = (0..30).fold("a".to_owned(), |inner, _| {
        deep.replace('X', &format!("a $({inner})"))
    });
    assert!(!is_complete(text));
}

#[test]
fn growth() {
    let functions = (1..30).map(|it| format!("f{it}() {{ f{0}; f{0}; }}\n", it - 1));
    for text in [
        "a".repeat((1 << 20) + 1),
        "a;".repeat(20_000),
        format!("x=a; {}", "x=$x$x; ".repeat(60)),
        format!("x=(a); {}", "x=(\"${x[@]}\" \"${x[@]}\"); ".repeat(60)),
        format!(
            "{}a{}",
            "for x in {1..99}; do ".repeat(9),
            "; done".repeat(9)
        ),
        functions.collect::<String>() + "f29",
        "x='eval $x; eval $x'; eval $x".into(),
        "x='trap \"$x\" 0'; trap \"$x\" 0".into(),
        "echo 'sh f' > f; sh f".into(),
    ] {
        let start: String = text.chars().take(40).collect();
        assert!(!is_complete(text), "{start}");
    }
}

#[test]
fn long_scripts_within_the_limits() {
    assert!(is_complete("a && ".repeat(3_000) + "a"));
    assert!(is_complete("a | ".repeat(3_000) + "a"));
    assert!(is_complete(format!(
        "cat > f <<E\n{}E",
        "some text\n".repeat(90_000)
    )));
    assert!(listed(&format!("a {}", "{b,c}".repeat(40))).commands[0].dynamic);
}
