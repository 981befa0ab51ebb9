//! The agents' lists of things to do, in OpenCode's form.

use serde_json::{Value, json};

use crate::agents::call::Call;

/// For a tool that is given the whole list each time.
pub(in crate::agents) fn whole_list(call: &Call<'_>, _: &[Value]) -> Option<Vec<Value>> {
    let list = match &*call.tool {
        "todowrite" => &call.args["todos"],
        "update_plan" => &call.args["plan"],
        _ => return None,
    };
    let todo = |(index, item): (usize, &Value)| {
        let content = ["content", "description", "step"].map(|key| item[key].as_str());
        json!({
            "id": item["id"].as_str().map_or_else(|| (index + 1).to_string(), str::to_owned),
            "content": content.into_iter().flatten().next().unwrap_or_default(),
            "status": item["status"].as_str().unwrap_or("pending"),
            "priority": item["priority"].as_str().unwrap_or("medium"),
        })
    };
    Some(list.as_array()?.iter().enumerate().map(todo).collect())
}

/// For an agent that can also create and update its tasks one at a time.
pub(in crate::agents) fn task_by_task(call: &Call<'_>, todos: &[Value]) -> Option<Vec<Value>> {
    let (args, response) = (&call.args, &call.message.fields.tool_response);
    match &*call.tool {
        "TaskCreate" => {
            let new = json!({
                "id": response["task"]["id"],
                "content": args["subject"],
                "status": "pending",
                "priority": "medium",
            });
            Some(todos.iter().cloned().chain([new]).collect())
        }
        "TaskUpdate" if response["success"] != false => {
            let mut todos = todos.to_vec();
            let todo = todos.iter_mut().find(|it| it["id"] == args["taskId"])?;
            for (theirs, ours) in [("subject", "content"), ("status", "status")] {
                if let Some(text) = args[theirs].as_str() {
                    todo[ours] = text.into();
                }
            }
            todos.retain(|todo| todo["status"] != "deleted");
            Some(todos)
        }
        _ => whole_list(call, todos),
    }
}
