//! The words that every other module shares. Nothing here does any work.

mod action;
mod audience;
mod card;
mod conversation;
mod entry;
mod erased;
mod event;
mod file;
mod health;
mod ids;
mod living;
mod notice;
mod request;
mod tally;
mod tool;

pub use action::{Action, Circumstances, Effect, FileDigest, Target};
pub use audience::{Audience, Clearance, Reach};
pub use card::{Button, Card, CardState, Named};
pub use conversation::{Call, Image, Message, Outcome, Raw, Reply, Status, Usage};
pub use entry::{Body, Ending, Entry, Header, Question, Recalled, Retry};
pub use event::{Event, Outgoing};
pub use file::{Attachment, File};
pub use health::Health;
pub use ids::{ID_LENGTH, RequestId, ThreadId, digest, random_id, short_commit, short_digest};
pub use living::{Gesture, Revised};
pub use notice::Notice;
pub use request::{Address, Beside, Intent, Invocation, Person, Quoted, Request, Standing};
pub use tally::Tally;
pub use tool::{Audit, CallContext, MASK_PREFIX, Output, Tool, ToolError, ToolSpec};
