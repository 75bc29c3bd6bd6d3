# Real language servers. typescript-language-server needs the tsserver that TypeScript dropped after version 5.
node_packages typescript@5 typescript-language-server@5 pyright@1 intelephense@1 svelte-language-server@0.18
have clangd || system_package clangd llvm clang-tools
