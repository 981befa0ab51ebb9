const DANGEROUS = ["rm -rf", "drop table", "git push --force"];

export default () => ({
  shell: {
    beforeExecute(command: string) {
      if (DANGEROUS.some((text) => command.toLowerCase().includes(text))) return "deny";
      if (command === "touch draft") return { command: "touch final" };
      return command === "touch confirmed" ? "ask" : "allow";
    },
  },
  permission: { edit: (path: string) => (path.endsWith(".pem") ? "deny" : "allow") },
  tools: { onResult: (_tool: string, result: string) => result.replace("hunter2", "[redacted]") },
  message: { onSend: (text: string) => `${text}\nAnswer in haiku.` },
});
