export const isDangerous = (command: string): boolean => command.includes("rm -rf");
