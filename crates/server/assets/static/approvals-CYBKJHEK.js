import{m as a,n as b,o as c}from"./chunk-KPABU3HF.js";import"./chunk-VHQACWU6.js";import"./chunk-OZVR55A6.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
