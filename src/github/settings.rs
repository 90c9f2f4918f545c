//! The repository's settings, which only `doctor` reads.

use serde::Deserialize;

use super::{Client, Result, api::encoded};

#[derive(Deserialize)]
pub struct Repository {
    pub default_branch: String,
    pub has_issues: bool,
    /// Shown only to those who can push.
    pub allow_auto_merge: Option<bool>,
}

impl Client {
    pub fn repository(&self) -> Result<Repository> {
        self.get(&self.request("read the repository", "metadata: read", &format!("/repos/{}", self.site.repository)))
    }

    pub fn actions_may_open_pulls(&self) -> Result<bool> {
        #[derive(Deserialize)]
        struct Permissions {
            can_approve_pull_request_reviews: bool,
        }
        let request = self.request("read the Actions settings", "administration: read", "actions/permissions/workflow");
        Ok(self.get::<Permissions>(&request)?.can_approve_pull_request_reviews)
    }

    /// Its own, or one that its organisation shares with it.
    pub fn has_secret(&self, name: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Secrets {
            secrets: Vec<Secret>,
        }
        #[derive(Deserialize)]
        struct Secret {
            name: String,
        }
        // A workflow sees at most 100 of each kind.
        let has = |kind: &str| -> Result<bool> {
            let request = self.request("list the secrets", "secrets: read", &format!("actions/{kind}?per_page=100"));
            Ok(self.get::<Secrets>(&request)?.secrets.iter().any(|secret| secret.name.eq_ignore_ascii_case(name)))
        };
        // A person's repository has no organisation to ask.
        Ok(has("secrets")? || has("organization-secrets").unwrap_or(false))
    }

    pub fn is_protected(&self, branch: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Branch {
            protected: bool,
        }
        let request =
            self.request("read the default branch", "contents: read", &format!("branches/{}", encoded(branch)));
        Ok(self.get::<Branch>(&request)?.protected)
    }
}
