//! What a tool's name says: the vocabulary, and how its words combine.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    /// Runs a command line.
    Shell,
    /// Runs something that is not a command line, such as Python code or a test suite.
    Code,
    Change,
    Patch,
    Remove,
    Move,
    Copy,
    Read,
    Download,
    Reach,
}

/// A name is clear if it has one of `alone`, or one of `verbs` and one of `nouns`, and every other word is filler.
/// Each list is words with spaces between them.
struct Phrase {
    action: Action,
    alone: &'static str,
    verbs: &'static str,
    nouns: &'static str,
}

const RUN: &str = "run exec execute eval evaluate start spawn launch";
const FILES: &str = "file files filesystem fs dir directory directories folder path notebook";

/// The first that fits is taken.
#[rustfmt::skip]
const PHRASES: &[Phrase] = &[
    Phrase { action: Action::Shell, alone: "bash sh zsh shell terminal subprocess", verbs: RUN,
        nouns: "command commands cmd process program container" },
    Phrase { action: Action::Code, alone: "python ipython repl interpreter pytest", verbs: RUN,
        nouns: "code script javascript js node test tests cell file" },
    Phrase { action: Action::Patch, alone: "", verbs: "apply", nouns: "patch diff" },
    Phrase { action: Action::Download, alone: "", verbs: "download", nouns: "file files" },
    Phrase { action: Action::Reach, alone: "http https curl wget webfetch websearch",
        verbs: "fetch get post put patch delete head read open visit browse scrape crawl search request send download",
        nouns: "url urls uri web webpage website internet requests" },
    Phrase { action: Action::Remove, alone: "rm rmdir", verbs: "delete remove unlink erase", nouns: FILES },
    Phrase { action: Action::Move, alone: "mv", verbs: "move rename", nouns: FILES },
    Phrase { action: Action::Copy, alone: "cp", verbs: "copy duplicate", nouns: FILES },
    Phrase { action: Action::Change, alone: "mkdir multiedit writefile",
        verbs: "write edit editor create make save append insert replace update modify overwrite patch touch truncate",
        nouns: "file files filesystem fs dir directory directories folder notebook str multi" },
    Phrase { action: Action::Read, alone: "ls grep ripgrep glob readfile listdir",
        verbs: "read view open cat get load list search find stat show head tail", nouns: FILES },
];

/// Words that do not change what a name means.
const FILLER: &str = "a the to in from by tool tools function functions local text new many multiple content contents \
    based async sync page google info tree lines";
/// One-word names that well-known agents give to their tools, but that could mean anything given other arguments.
const USUAL: &str = "write edit replace read view fetch download exec";
/// Words for things whose `command` is not a program's.
const FOREIGN: &str = "sql db database redis mongo mongodb browser slack todo todos plan";

/// The verbs of tools that do several things to a file.
const EDITOR_VERBS: &[(Action, &str)] = &[
    (Action::Read, "view read list"),
    (Action::Change, "create write edit append insert replace str_replace undo_edit"),
    (Action::Remove, "delete remove"),
    (Action::Move, "move rename"),
    (Action::Copy, "copy"),
];

/// No model's API allows a longer name.
const MAX_BYTES: usize = 256;

pub(super) struct Name {
    /// What it does to a target, if an argument names one.
    pub action: Option<Action>,
    /// Whether it does so whatever its arguments are.
    pub is_clear: bool,
    /// Whether it is taken to do so when its arguments are not reported.
    pub is_usual: bool,
    pub is_editor: bool,
    pub is_foreign: bool,
    pub searches: bool,
}

impl Name {
    pub fn read(name: &str) -> Name {
        let words = if name.len() <= MAX_BYTES { words(name) } else { Vec::new() };
        let any = |list| words.iter().any(|word| has(list, word));
        let clear = PHRASES.iter().find(|phrase| {
            let lists = [phrase.alone, phrase.verbs, phrase.nouns, FILLER];
            (any(phrase.alone) || any(phrase.verbs) && any(phrase.nouns))
                && words.iter().all(|word| lists.iter().any(|list| has(list, word)))
        });
        // Otherwise the first word that is known decides. `get` and `delete` are for files, and `fetch` for the web.
        let hinted = || {
            let by_verb = |word| PHRASES.iter().rev().find(|p| has(p.alone, word) || has(p.verbs, word));
            let action = |word| match word {
                "download" => Some(Action::Download),
                "run" | "exec" | "execute" if words.len() == 1 => Some(Action::Shell),
                _ => by_verb(word).map(|phrase| phrase.action),
            };
            words.iter().find_map(|word| action(word))
        };
        Name {
            action: clear.map(|phrase| phrase.action).or_else(hinted),
            is_clear: clear.is_some(),
            is_usual: words.len() == 1 && any(USUAL),
            is_editor: any("editor edit"),
            is_foreign: any(FOREIGN),
            searches: any("grep ripgrep search"),
        }
    }
}

pub(super) fn editor_action(verb: &str) -> Option<Action> {
    EDITOR_VERBS.iter().find(|(_, verbs)| has(verbs, verb)).map(|&(action, _)| action)
}

fn has(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// The words of a name in any case style, in lower case, without a `mcp__server__` prefix.
fn words(name: &str) -> Vec<String> {
    let name: Vec<char> = name.rsplit("__").find(|part| !part.is_empty()).unwrap_or("").chars().collect();
    let mut spaced = String::new();
    for (i, &c) in name.iter().enumerate() {
        let follows_lower = i > 0 && name[i - 1].is_lowercase();
        let leads_lower = name.get(i + 1).is_some_and(|next| next.is_lowercase());
        if c.is_uppercase() && (follows_lower || leads_lower) {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
