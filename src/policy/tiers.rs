//! Access tiers: who is in which, which tools each has, and who may see what another produced.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::{Member, is_group};
use crate::protocol::Person;
use crate::source::{Node, Problems, did_you_mean};

/// Ends the name of a tier's form for public places.
const PUBLIC: &str = " (public)";

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TierSettings {
    /// An earlier tier, whose tools this one has too.
    extends: Option<String>,
    /// `slack:everyone`, a Slack user or user group such as `slack:U0123456789`, `github:LOGIN`,
    /// `github:ORG/TEAM`, or `github:@write` or `github:@admin` for that access to the repository.
    members: Vec<Member>,
    /// Tool names, or globs such as `runbook_*`.
    tools: Vec<String>,
}

#[derive(Debug)]
pub struct Tier {
    pub name: String,
    pub members: Vec<Member>,
    /// Its own and those that it inherits.
    tools: Vec<WildMatch>,
    /// Itself and every tier that it extends.
    includes: Vec<String>,
    /// In a public form, a tool has to be among these too.
    only: Option<Vec<WildMatch>>,
}

impl Tier {
    pub fn has_tool(&self, tool: &str) -> bool {
        self.tools.iter().any(|glob| glob.matches(tool)) && self.keeps(tool)
    }

    /// False in a public form, for a tool or a command that the config does not list for it.
    pub fn keeps(&self, name: &str) -> bool {
        let is_among = |globs: &[WildMatch]| globs.iter().any(|glob| glob.matches(name));
        self.only.as_deref().is_none_or(is_among)
    }

    /// As `includes`, but a public form counts as its tier.
    pub fn builds_on(&self, tier: &str) -> bool {
        self.includes.iter().any(|it| Tiers::base_name(it) == tier)
    }

    pub fn public_name(&self) -> String {
        format!("{}{PUBLIC}", self.name)
    }

    /// For tools whose names are not known yet. It errs towards yes.
    pub fn may_have_tool_under(&self, prefix: &str) -> bool {
        let may_fit = |glob: &WildMatch| {
            let glob = glob.pattern();
            match glob.split_once(['*', '?']) {
                Some((start, _)) => prefix.starts_with(start) || start.starts_with(prefix),
                None => glob.starts_with(prefix),
            }
        };
        let any_may_fit = |globs: &[WildMatch]| globs.iter().any(may_fit);
        any_may_fit(&self.tools) && self.only.as_deref().is_none_or(any_may_fit)
    }

    pub fn includes(&self, tier: &str) -> bool {
        self.includes.iter().any(|included| included == tier)
    }

    /// The names and globs of its tools, with those that it inherits.
    pub fn tool_globs(&self) -> impl Iterator<Item = String> {
        self.tools.iter().map(WildMatch::pattern)
    }
}

#[derive(Debug)]
pub struct Tiers {
    /// In the order of the file. There is always at least one.
    listed: Vec<Tier>,
    /// One for each of those, or none.
    public_forms: Vec<Tier>,
}

impl Tiers {
    /// `node` is the `tiers` section. With no tiers, members of the workspace can use runbooks, skills and memory.
    pub fn compile(
        mut settings: IndexMap<String, TierSettings>,
        node: &Node,
        problems: &mut Problems,
    ) -> Self {
        if settings.is_empty() {
            settings = default_tiers();
        }
        let mut tiers = Self {
            listed: Vec::new(),
            public_forms: Vec::new(),
        };
        for (name, tier) in &settings {
            let mut tools: Vec<WildMatch> =
                tier.tools.iter().map(|glob| WildMatch::new(glob)).collect();
            let mut includes = vec![name.clone()];
            match tier.extends.as_ref().map(|base| (base, tiers.get(base))) {
                Some((_, Some(base))) => {
                    tools.extend(base.tools.iter().cloned());
                    includes.extend(base.includes.iter().cloned());
                }
                Some((base, None)) => {
                    let help = match settings.contains_key(base) {
                        true => format!(
                            "list `{base}` above `{name}`: tiers go from least to most trusted"
                        ),
                        false => did_you_mean(base, tiers.names()),
                    };
                    let problem = node
                        .at(name)
                        .at("extends")
                        .error(format!("no earlier tier is named `{base}`"));
                    problems.push(problem.help(help));
                }
                None => {}
            }
            tiers.listed.push(Tier {
                name: name.clone(),
                members: tier.members.clone(),
                tools,
                includes,
                only: None,
            });
        }
        tiers
    }

    /// Gives each tier a form for public places, which keeps only these of its tools. As a tier of
    /// its own it has its own prompt and workspaces, no grants, and sees nothing of the others'.
    pub fn limit_in_public(&mut self, tools: impl Iterator<Item = String>) {
        let only: Vec<WildMatch> = tools.map(|glob| WildMatch::new(&glob)).collect();
        let public_form = |tier: &Tier| Tier {
            name: tier.public_name(),
            members: Vec::new(),
            tools: tier.tools.clone(),
            includes: tier.includes.iter().map(|it| it.clone() + PUBLIC).collect(),
            only: Some(only.clone()),
        };
        self.public_forms = self.listed.iter().map(public_form).collect();
    }

    /// What the config calls a tier, or the tier that it is the public form of.
    pub fn base_name(tier: &str) -> &str {
        tier.trim_suffix(PUBLIC)
    }

    pub fn with_public_forms(&self) -> impl Iterator<Item = &Tier> {
        self.public_forms.iter().chain(&self.listed)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Tier> {
        self.listed.iter()
    }

    pub fn names(&self) -> Vec<String> {
        self.iter().map(|tier| tier.name.clone()).collect()
    }

    pub fn get(&self, name: &str) -> Option<&Tier> {
        self.with_public_forms().find(|tier| tier.name == name)
    }

    pub fn lowest(&self) -> &Tier {
        &self.listed[0]
    }

    /// The tier of the person at the terminal: the one they ask for, or else the highest.
    pub fn chosen(&self, name: Option<&str>) -> Result<&Tier, String> {
        let Some(name) = name else {
            return Ok(&self.listed[self.listed.len() - 1]);
        };
        let unknown = || {
            format!(
                "no tier is named `{name}`; {}",
                did_you_mean(name, self.names())
            )
        };
        self.get(name).ok_or_else(unknown)
    }

    /// The last tier that names this person.
    pub fn of(&self, person: &Person) -> Option<&Tier> {
        let mut highest_first = self.listed.iter().rev();
        highest_first.find(|tier| tier.members.iter().any(|member| member.names(person)))
    }

    /// The user groups that a surface has to look a person up in.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.members().filter(|name| is_group(name))
    }

    pub fn members(&self) -> impl Iterator<Item = &str> {
        let members = self.iter().flat_map(|tier| &tier.members);
        members.map(Member::as_str)
    }
}

fn default_tiers() -> IndexMap<String, TierSettings> {
    let basic = TierSettings {
        extends: None,
        members: vec![Member::everyone()],
        tools: ["runbook_*", "skill_read", "memories"]
            .map(str::to_owned)
            .into(),
    };
    let privileged = TierSettings {
        extends: Some("basic".to_owned()),
        members: Vec::new(),
        tools: vec!["*".to_owned()],
    };
    IndexMap::from([
        ("basic".to_owned(), basic),
        ("privileged".to_owned(), privileged),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Audience, Clearance, Reach, Standing};
    use crate::source::{SourceFile, parse_yaml};

    fn tiers() -> Tiers {
        let yaml = "
            basic: {members: [slack:everyone], tools: [runbook_*]}
            support: {extends: basic, members: [slack:S1, slack:UGUEST], tools: [lookup]}
            admin: {extends: support, members: [slack:U1]}";
        let mut problems = Problems::default();
        let node = parse_yaml(&SourceFile::new("ishu.yaml", yaml), &mut problems).unwrap();
        let tiers = Tiers::compile(node.decode(&mut problems).unwrap(), &node, &mut problems);
        assert_eq!(problems.into_sorted(), []);
        tiers
    }

    #[test]
    fn a_person_has_the_last_tier_that_names_them() {
        let tiers = tiers();
        let cases = [
            ("slack:U2", Standing::Member, None, Some("basic")),
            (
                "slack:U2",
                Standing::Member,
                Some("slack:S1"),
                Some("support"),
            ),
            (
                "slack:U1",
                Standing::Member,
                Some("slack:S1"),
                Some("admin"),
            ),
            ("slack:U2", Standing::Guest, None, None),
            ("slack:U2", Standing::Outsider, Some("slack:S1"), None),
            ("slack:U2", Standing::Bot, None, None),
            ("slack:UGUEST", Standing::Guest, None, Some("support")),
        ];
        for (id, standing, group, expected) in cases {
            let person = Person {
                id: id.to_owned(),
                name: String::new(),
                standing,
                groups: group.into_iter().map(str::to_owned).collect(),
                tier: None,
            };
            assert_eq!(
                tiers.of(&person).map(|tier| tier.name.as_str()),
                expected,
                "{person:?}"
            );
        }
    }

    #[test]
    fn tools_are_inherited_upwards_only() {
        let tiers = tiers();
        assert!(tiers.get("admin").unwrap().has_tool("runbook_read"));
        assert!(!tiers.get("basic").unwrap().has_tool("lookup"));
    }

    #[test]
    fn what_is_private_or_of_a_higher_tier_stays_put() {
        let tiers = tiers();
        let at = |place: &str, reach, tier: &str| Clearance {
            audience: Audience {
                place: place.to_owned(),
                reach,
            },
            tier: tier.to_owned(),
        };
        let public = at("general", Reach::Workspace, "support");
        let private = at("dm", Reach::Private, "basic");

        assert!(tiers.may_see(&public, &at("dm", Reach::Private, "admin")));
        assert!(tiers.may_see(&private, &private));
        assert!(!tiers.may_see(&public, &at("general", Reach::Workspace, "basic")));
        assert!(!tiers.may_see(&public, &at("shared", Reach::Outside, "admin")));
        assert!(!tiers.may_see(&private, &public));
        assert!(!tiers.may_see(&public, &at("general", Reach::Outside, "admin")));
        assert!(!tiers.may_see(&public, &at("lost", Reach::Unknown, "admin")));
        assert!(!tiers.may_see(&public, &at("github:a/b", Reach::Private, "admin")));
    }
}
