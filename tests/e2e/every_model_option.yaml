organizations:
  default:
    models:
      big:
        provider: claude
        model: big
        context_limit: 200000
        model_config:
          max_output_tokens: 8192
          temperature: 0.2
          top_p: 0.9
          top_k: 0
          presence_penalty: -1
          frequency_penalty: 0
          reasoning_effort: {default: low, max: xhigh}
          provider_options:
            openai:
              include: [a, a]
              instructions: ""
              logit_bias: {"50256": -100}
              log_probs: false
              top_log_probs: 2
              max_tool_calls: 3
              parallel_tool_calls: true
              user: u
              reasoning_summary: auto
              max_completion_tokens: 9007199254740993
              text_verbosity: low
              prediction: {type: content, empty: {}, nothing: null}
              store: false
              metadata: {Team: "007"}
              prompt_cache_key: k
              safety_identifier: s
              service_tier: flex
              structured_outputs: true
              strict_json_schema: true
              web_search_enabled: true
              search_context_size: high
              allowed_domains: [example.com]
            anthropic:
              send_reasoning: true
              thinking: {budget_tokens: 0}
              thinking_display: " Omitted "
              disable_parallel_tool_use: true
              web_search_enabled: false
              allowed_domains: [example.com]
              blocked_domains: [example.org]
              context_1m_enabled: true
            google:
              thinking_config: {thinking_budget: 10, include_thoughts: false}
              cached_content: c
              safety_settings: [{category: a, threshold: b}, {}]
              threshold: t
              web_search_enabled: true
            openaicompat: {user: u}
            openrouter:
              reasoning: {enabled: true, exclude: false, max_tokens: 5}
              extra_body: {list: [1, 2.5, "1e3", true]}
              include_usage: true
              logit_bias: {"1": 0}
              log_probs: true
              parallel_tool_calls: false
              user: u
              provider:
                order: [b, a]
                allow_fallbacks: false
                require_parameters: true
                data_collection: deny
                only: [a]
                ignore: [c]
                quantizations: [fp8]
                sort: price
            vercel:
              reasoning: {enabled: true, exclude: true, max_tokens: 6}
              providerOptions: {order: [b, a], models: [m]}
              user: u
              logit_bias: {"2": 1}
              logprobs: true
              top_logprobs: 1
              parallel_tool_calls: true
              extra_body: {a: b}
