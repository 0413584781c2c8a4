//! The file tools.

use serde_json::{Value, json};

use super::{Caller, assert_has, shell};

impl Caller {
    async fn read(&self, path: &str) -> String {
        self.call("bash_read_file", json!({"path": path})).await
    }

    async fn write(&self, path: &str, content: &str) -> String {
        let arguments = json!({"path": path, "content": content});
        self.call("bash_write_file", arguments).await
    }

    async fn edit(&self, path: &str, old: &str, new: &str) -> String {
        let arguments = json!({"path": path, "old": old, "new": new});
        self.call("bash_edit_file", arguments).await
    }

    async fn search(&self, arguments: Value) -> String {
        self.call("bash_search_files", arguments).await
    }
}

#[tokio::test]
async fn the_file_tools_and_the_shell_see_the_same_files() {
    let bot = shell("{}");
    assert_eq!(
        bot.call("bash_list_files", json!({})).await,
        "The folder is empty."
    );
    assert_eq!(
        bot.write("./a/b/run.sh", "echo one\necho two\n").await,
        "Wrote 18 bytes."
    );
    bot.bash("chmod +x a/b/run.sh; ln -s a/b/run.sh link; printf '\\0two' > data")
        .await;
    assert_eq!(bot.edit("link", "one", "three").await, "Replaced 1.");
    assert_eq!(bot.bash("a/b/run.sh").await, "three\ntwo\n");

    let full = bot.workspace().await.join("a/b/run.sh");
    assert_eq!(
        bot.read(full.to_str().unwrap()).await,
        "echo three\necho two\n"
    );
    assert_eq!(
        bot.call("bash_list_files", json!({})).await,
        "a/\na/b/\na/b/run.sh 20\ndata 4\nlink (not a regular file)\n"
    );
    assert_eq!(
        bot.search(json!({"pattern": "t.o$"})).await,
        "a/b/run.sh:2:echo two\n[Not searched: 1 binary files or lines over 1 MiB.]"
    );
    assert_eq!(
        bot.search(json!({"pattern": "four", "path": "link"})).await,
        "No line matches.\n"
    );
    assert_has(&bot.search(json!({"pattern": "("})).await, "[refused]");
    assert_has(
        &bot.in_tier("basic").read("a/b/run.sh").await,
        "No such file",
    );
    assert_eq!(shell("file_tools: false").tools.len(), 1);
}

#[tokio::test]
async fn no_path_or_link_leads_out() {
    let bot = shell("{}");
    let outside = bot.put("outside/note", "private");
    let folder = bot.path("outside");
    let links = format!(
        "ln -s {outside} file; ln -s {} folder; ln -s .. up; mkdir sub",
        folder.display()
    );
    assert_eq!(bot.bash(&links).await, "");
    for path in [
        &outside,
        "file",
        "folder/note",
        "folder/new/note",
        "../expires",
        "sub/../../expires",
        "up/expires",
    ] {
        let expected = format!("[failed] `{path}` leads out of the workspace.");
        assert_eq!(bot.read(path).await, expected);
        assert_eq!(bot.write(path, "x").await, expected);
        assert_eq!(bot.edit(path, "private", "x").await, expected);
        assert_eq!(
            bot.call("bash_list_files", json!({"path": path})).await,
            expected
        );
        assert_eq!(
            bot.search(json!({"pattern": ".", "path": path})).await,
            expected
        );
    }
    assert_has(&bot.write("new/../../out", "x").await, "leads out");
    assert_eq!(
        bot.search(json!({"pattern": "private"})).await,
        "No line matches.\n"
    );
    assert_eq!(std::fs::read_to_string(&outside).unwrap(), "private");
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 1);
}

#[tokio::test]
async fn a_pipe_or_a_folder_is_refused_and_does_not_block() {
    let bot = shell("{}");
    assert_eq!(bot.bash("mkfifo pipe; mkdir folder").await, "");
    for path in ["pipe", "folder", ".", ""] {
        assert_has(&bot.read(path).await, "not a regular file");
        assert_has(&bot.write(path, "x").await, "not a regular file");
    }
    assert_eq!(bot.bash("test -p pipe").await, "");
}

#[tokio::test]
async fn an_edit_changes_only_what_it_names() {
    let bot = shell("{}");
    bot.write("ini", "\u{feff}a=1\r\nb=1\r\n").await;
    assert_has(&bot.edit("ini", "=1", "=2").await, "occurs 2 times");
    assert_has(&bot.edit("ini", "c=1", "c=2").await, "does not occur");
    assert_eq!(
        bot.edit("ini", "a=1\nb", "a=2\nc=3\nb").await,
        "Replaced 1."
    );
    let all = json!({"path": "ini", "old": "=", "new": " = ", "all": true});
    assert_eq!(bot.call("bash_edit_file", all).await, "Replaced 3.");
    assert_eq!(
        bot.bash("cat ini").await,
        "\u{feff}a = 2\r\nc = 3\r\nb = 1\r\n"
    );
    assert_eq!(
        bot.search(json!({"pattern": "^a = 2$"})).await,
        "ini:1:a = 2\n"
    );

    bot.bash(r"printf 'caf\xe9' > latin").await;
    assert_has(&bot.edit("latin", "caf", "x").await, "not UTF-8");
}

#[tokio::test]
async fn big_files_are_read_in_parts() {
    let bot = shell("{}");
    bot.bash("seq 500000 > numbers; { head -c 3M /dev/zero | tr '\\0' x; echo; echo end; } > wide")
        .await;
    let part = |from: usize| json!({"path": "numbers", "from_line": from, "lines": 2});
    assert_eq!(
        bot.call("bash_read_file", part(7)).await,
        "7\n8\n[More follows from line 9.]"
    );
    assert_has(
        &bot.call("bash_read_file", part(500_001)).await,
        "only 500000 lines",
    );
    assert!(
        bot.read("numbers")
            .await
            .ends_with("\n165669\n[More follows from line 165670.]")
    );
    assert_eq!(
        bot.read("wide").await,
        "[Line 1 is over 1 MiB long.]\nend\n"
    );
    assert_eq!(
        bot.search(json!({"pattern": "1"})).await.lines().count(),
        201
    );
}

#[tokio::test]
async fn a_mask_is_never_written_back() {
    let bot = shell("{}");
    bot.write("env", "KEY=real\n").await;
    for result in [
        bot.write("env", "KEY=[masked:KEY]\n").await,
        bot.edit("env", "real", "[masked:KEY]").await,
        bot.bash("echo 'KEY=[masked:KEY]' > env").await,
    ] {
        assert!(result.starts_with("[refused]"), "{result}");
        assert_has(&result, "hides a secret and is not its value");
    }
    assert_eq!(bot.read("env").await, "KEY=real\n");
}

#[tokio::test]
async fn a_list_and_an_edit_have_their_limits() {
    let bot = shell("{}");
    let make = "mkdir full more; touch full/{1..1000} more/{1..20000}; truncate -s 1G huge
        (echo old; yes | head -c 16777000) > big";
    assert_eq!(bot.bash(make).await, "");
    let list = async |path| bot.call("bash_list_files", json!({"path": path})).await;

    assert_eq!(list("full").await.lines().count(), 1000);
    assert_has(&list("more").await, "Only the first 1000");
    bot.edit("big", "old", "new").await;
    assert_eq!(bot.bash("head -n 1 big").await, "new\n");
    assert_has(&bot.edit("huge", "old", "new").await, "limited to 16 MiB");
}
