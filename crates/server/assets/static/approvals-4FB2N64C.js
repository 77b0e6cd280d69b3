import{q as a,r as b,s as c}from"./chunk-OJ6UF3Z2.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
