type Message = { parts: { type: string; text: string }[] };

export const Transform = async () => ({
  "experimental.chat.messages.transform": async (_input: object, output: { messages: Message[] }) => {
    let length = 0;
    for (const message of output.messages) for (const part of message.parts) length += part.text.length;
    output.messages.at(-1)?.parts.push({ type: "text", text: `${length} characters so far` });
  },
});
