//! An issue or a pull request with all that was said in it, as its readers see it.

use crate::clients::github::{Comment, GithubError, Issue, Pull, RepositoryClient, is_marked};
use crate::render::without_html_comments;

const MOST_PAGES: usize = 30;

pub struct Conversation {
    /// What it is, and where.
    pub heading: String,
    pub author: String,
    pub body: String,
    /// Comments and reviews, in order.
    pub comments: Vec<Said>,
}

pub struct Said {
    pub comment: Comment,
    pub is_ishus: bool,
}

impl Conversation {
    pub async fn read(repository: &RepositoryClient, number: u64) -> Result<Self, GithubError> {
        let issue: Issue = repository.get(&format!("issues/{number}"), &[]).await?;
        let mut heading = headline(&issue);
        let mut lists = vec![format!("issues/{number}/comments")];
        if issue.pull_request.is_some() {
            let pull: Pull = repository.get(&format!("pulls/{number}"), &[]).await?;
            let kind = if pull.draft { "Draft pull" } else { "Pull" };
            let (from, into) = (pull.head.branch, pull.base.branch);
            heading += &format!("\n{kind} request from {from} into {into}.");
            lists.extend(["reviews", "comments"].map(|list| format!("pulls/{number}/{list}")));
        }
        let mut comments = Vec::new();
        for path in lists {
            let listing = repository.list::<Comment>(&path, &[], MOST_PAGES, None);
            let listing = listing.await?;
            if listing.has_more {
                heading += &format!(
                    "\nOnly the first {} of {path} were read.",
                    listing.items.len()
                );
            }
            for mut comment in listing.items {
                let is_ishus =
                    is_marked(&comment.body) && repository.identity().await?.is(&comment.user);
                comment.body = shown(&comment);
                comments.push(Said { comment, is_ishus });
            }
        }
        // A review that is still a draft has no time.
        comments.retain(|said| said.comment.written().is_some());
        comments.sort_by_key(|said| (said.comment.written(), said.comment.id));
        Ok(Self {
            heading,
            author: issue.user.login,
            body: without_html_comments(&issue.body),
            comments,
        })
    }
}

fn shown(comment: &Comment) -> String {
    let text = without_html_comments(&comment.body);
    match (&comment.path, comment.line, &comment.state) {
        (Some(path), Some(line), _) => format!("[on {path}:{line}] {text}"),
        (Some(path), None, _) => format!("[on {path}] {text}"),
        (None, _, Some(verdict)) => format!("[review: {}] {text}", verdict.to_lowercase()),
        (None, _, None) => text,
    }
}

pub fn headline(issue: &Issue) -> String {
    let merged = issue.pull_request.as_ref().and_then(|it| it.merged_at);
    let state = merged.map_or(issue.state.clone(), |at| {
        at.strftime("merged %F").to_string()
    });
    let labels = issue
        .labels
        .iter()
        .map(|label| format!(" [{}]", label.name));
    format!(
        "#{} {}{} ({state}; by {} on {}) {}",
        issue.number,
        issue.title,
        labels.collect::<String>(),
        issue.user.login,
        issue.created_at.strftime("%F"),
        issue.html_url
    )
}
