//! Parsing one rubric file.

use super::criteria_list::RubricBody;
use super::criterion::Criterion;
use super::front_matter::RubricSettings;
use crate::config::RUBRICS_FOLDER;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::markdown::split_front_matter;

/// The criteria by which a judge grades the work, and the settings that come with them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rubric {
    /// The file's name without `.md`.
    pub name: String,
    /// The commands that replace the config's gates for work that this rubric applies to.
    pub gates: Option<Vec<String>>,
    /// The number that replaces the config's `maxRetries`.
    pub max_retries: Option<u64>,
    /// All the text of the body that is not a criterion or a comment. Agents read it too.
    pub notes: String,
    /// There is at least one criterion.
    pub criteria: Vec<Criterion>,
}

impl Rubric {
    pub fn parse(name: &str, source: &str) -> Result<Self> {
        let file = format!("{RUBRICS_FOLDER}/{name}.md");
        let Some(parts) = split_front_matter(source) else {
            let message = format!("{file}: the front matter is never closed");
            return Err(Error::new(ErrorKind::Config, message).hint("End it with a line of `---`."));
        };
        let body = RubricBody::split(parts.body);
        if body.criteria.is_empty() {
            return Err(
                Error::new(ErrorKind::Config, format!("{file} has no criteria"))
                    .hint("Write them as a numbered list: `1. Title — what must be true`."),
            );
        }
        let criteria = body
            .criteria
            .into_iter()
            .map(|item| Criterion::parse(item).map_err(|error| error.in_context(&file)))
            .collect::<Result<_>>()?;
        let settings = RubricSettings::parse(&file, parts.front_matter)?;
        Ok(Self {
            name: name.to_owned(),
            gates: settings.gates,
            max_retries: settings.max_retries,
            notes: body.notes,
            criteria,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Rubric;

    const SOURCE: &str = "\
---
name: code
gates: [make test, true]
max_retries: 1
---
# 코드
대상: `*.sh`

## 사용법
1. 먼저 읽기

## 기준

1. **안전**: 옵션을 선언한다
   - 검증 방법: `grep` 으로 확인
   - 통과 조건: 있음

2. Tidy — no dead code
  - **Run:** `sh lint.sh` from the root

```
3. not a criterion
```
";

    #[test]
    fn long_and_short_criteria_are_read_in_any_language() {
        let rubric = Rubric::parse("code", SOURCE).unwrap();
        assert_eq!(rubric.gates.unwrap(), ["make test", "true"]);
        assert_eq!(rubric.max_retries, Some(1));
        assert!(rubric.notes.contains("대상:"));

        let [long, short] = rubric.criteria.as_slice() else {
            panic!("expected two criteria: {:?}", rubric.criteria);
        };
        assert_eq!(long.title, "안전");
        assert!(long.text.contains("통과 조건"));
        assert!(long.commands.is_empty());
        assert_eq!(short.title, "Tidy");
        assert_eq!(short.commands, ["sh lint.sh"]);
    }
}
