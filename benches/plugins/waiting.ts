export default async () => {
  await new Promise((wake) => setTimeout(wake, 200));
  return { shell: { beforeExecute: () => "allow" } };
};
