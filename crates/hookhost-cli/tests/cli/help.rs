//! `--help`.

use crate::project::Project;

#[test]
fn help_has_examples_and_the_limits_have_a_page_of_their_own() {
    let project = Project::new();
    for (args, example) in [
        (&["--help"][..], "hookhost help limits"),
        (&["new", "--help"], "hookhost new protect-secrets"),
        (&["help", "trust"], "hookhost trust --revoke"),
    ] {
        let run = project.run(args).exits(0).prints(example);
        assert!(!run.stdout.contains("--max-heap"), "{}", run.stdout);
    }
    let limits = project.run(&["help", "limits"]).exits(0);
    assert!(!limits.stdout.contains("--json"), "{}", limits.stdout);
    limits.prints("--max-heap <SIZE>").prints("[default: 10s]");
}
