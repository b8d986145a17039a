# yaml-language-server: $schema=../../schemas/config.schema.json
# The kinds that coder-agents.yaml lacks. They need a licence, the chat-virtual-desktop experiment, and a
# Coder with organization skills, such as `reconciler sandbox --coder-version main`.
version: 1

model_prices:
  anthropic/claude-sonnet-4-5: {input: 2.70, output: 13.50, cache_read: 0.27, cache_write: 3.375}

organizations:
  default:
    model_overrides:
      computer_use: {}  # none, so the default model drives the desktop
    skills:
      incident-response:
        file: skills/incident-response/SKILL.md
        access: {groups: [platform]}
    members_can_disable_skills: true
    budgets:
      groups:
        Everyone: {limit: 50}
        platform: {limit: 200}
      users:
        auditor: {limit: 10}

personal_skills:
  terse-reviews: {file: skills/terse-reviews/SKILL.md, enabled: false}
